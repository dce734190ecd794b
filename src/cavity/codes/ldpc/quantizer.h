#pragma once

// Conversions between the caller's floats and a decoder's numbers.

#include <cstdint>
#include <span>

namespace cavity::codes {

/// Turns nats into steps, and clips as numbers.h says. Returns false if an LLR is NaN.
bool quantize_llrs(std::span<const float> llrs, float steps_per_nat, int8_t* beliefs);
bool quantize_llrs(std::span<const float> llrs, float steps_per_nat, float* beliefs);

/// Writes the hard decisions and, unless `llrs` is null, the beliefs in nats. Returns whether
/// every bit is decided, which a belief of zero is not.
bool read_decisions(std::span<const int8_t> beliefs, float steps_per_nat, uint8_t* bits, float* llrs);
bool read_decisions(std::span<const float> beliefs, float steps_per_nat, uint8_t* bits, float* llrs);

}  // namespace cavity::codes

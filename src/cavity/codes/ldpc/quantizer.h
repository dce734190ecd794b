#pragma once

// Between the caller's floats and a decoder's numbers.

#include <cstdint>
#include <span>

#include "cavity/base/buffer.h"

namespace cavity {

/// The doubt that `calibrate_llrs` speaks of, for int8 beliefs.
struct StepDoubts {
    explicit StepDoubts(float steps_per_nat);
    float steps_per_nat;
    alignas(16) uint8_t of_half_size[16] = {255};  ///< In 255ths of a bit.
};

/// The factor that brings a frame's LLRs to a scale that int8 holds: 1 unless theirs is implausible.
///
/// An LLR of size x claims that h(1 / (1 + e^x)) bits are in doubt, h being the binary entropy. A code can
/// remove as much doubt as it has redundancy, so frames worth decoding claim somewhat less than that. One
/// that claims much more, or much less, is scaled to claim what a frame near the code's threshold would. If
/// it really was that bad it is lost anyway, and if it really was that good it is decoded anyway.
float calibrate_llrs(std::span<const float> llrs, size_t k, Buffer<uint8_t>& scratch);

/// Does the work of `calibrate_llrs` and `quantize_llrs` in one pass, for the usual frame: one on a plausible
/// scale, with no LLR that is zero, certain or NaN. For any other it returns false. `beliefs` must be
/// aligned, with room for whole vectors.
bool quantize_usual_llrs(std::span<const float> llrs, size_t k, const StepDoubts& steps, int8_t* beliefs);

/// Multiplies by `gain`, and clips as numbers.h says.
void quantize_llrs(std::span<const float> llrs, float gain, int8_t* beliefs);
void quantize_llrs(std::span<const float> llrs, float gain, float* beliefs);

/// Writes the hard decisions and, unless `llrs` is null, the beliefs over `gain`. Returns whether
/// every bit is decided, which a belief of zero is not.
bool read_decisions(std::span<const int8_t> beliefs, float gain, uint8_t* bits, float* llrs);
bool read_decisions(std::span<const float> beliefs, float gain, uint8_t* bits, float* llrs);

}  // namespace cavity

#pragma once

// Passes over whole frames that would cost as much as decoding them if they were not vector code.

#include <cstddef>
#include <cstdint>
#include <span>

namespace cavity::codes {

bool has_nan(std::span<const float> llrs);

/// Writes uniformly random bits, one a byte, from the start of the Philox stream (seed, stream).
void draw_bits(uint64_t seed, uint64_t stream, std::span<uint8_t> bits);

/// The places at which two rows of equal length differ.
size_t hamming_distance(std::span<const uint8_t> a, std::span<const uint8_t> b);

}  // namespace cavity::codes

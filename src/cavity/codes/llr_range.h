#pragma once

// A frame's LLRs may have any size that a float holds, and decoders need room above and below them. A power
// of two makes that room without rounding anything. Maxima ignore it, and so does ln(e^a + e^b) on numbers
// that stay enormous.

#include <span>

#include "cavity/base/buffer.h"

namespace cavity {

/// Sums of LLRs between 2^-40 and 2^40 neither underflow nor come near 1e30, which stands for certainty.
constexpr int kRoomyOctave = 40;

/// 0 if there is none.
float largest_finite_size(std::span<const float> llrs);

/// The binary exponent of the median size. Zeros do not count, nor does the largest size, which may mark
/// known bits, unless there is no other.
int typical_octave(std::span<const float> llrs);

/// The power of two that lowers the typical octave to `highest_octave`, or raises the largest size to
/// 2^-`kRoomyOctave`. It is 1 if neither is needed.
float gain_into_range(std::span<const float> llrs, int highest_octave = kRoomyOctave);

void scale_llrs(std::span<float> llrs, float gain);

/// Rounds a frame to floats, and returns the gain that it got on the way: 1, or a power of two if most of it
/// would have become infinite, or all of it lost digits.
double narrow_llrs(std::span<const double> llrs, std::span<float> narrowed);

}  // namespace cavity

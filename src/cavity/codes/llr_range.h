#pragma once

// A frame's LLRs may have any size that a float holds, and decoders need room above and below them. A power
// of two makes that room without rounding anything. Maxima ignore it, and so does ln(e^a + e^b) on numbers
// that all stay enormous, so it changes no decision.

#include <span>

namespace cavity {

/// The least and the largest size among the LLRs that are neither 0 nor infinite. Both are 0 if none is.
struct SizeRange {
    double least, largest;
};
SizeRange finite_sizes(std::span<const float> llrs);

/// The power of two that raises the largest size to 2^-40, or lowers sizes above 2^40 as far as the least
/// stays above 2^20. Sums of such LLRs neither underflow nor come near 1e30, which stands for certainty.
double gain_into_range(std::span<const float> llrs);

/// Writes `gain` times each LLR. `scaled` may be the LLRs themselves.
void scale_llrs(std::span<const float> llrs, double gain, float* scaled);

/// Rounds a frame to floats, and returns the gain that it got on the way: 1, or a power of two if a float
/// cannot hold its largest size.
double narrow_llrs(std::span<const double> llrs, std::span<float> narrowed);

}  // namespace cavity

#pragma once

// A frame's LLRs may have any size that a float holds, and decoders need headroom above and below them. So
// they are multiplied by a *gain*, a power of two, which rounds nothing. It changes no decision: max(a, b)
// commutes with it, and so does ln(e^a + e^b) while all the numbers stay very large.

#include <span>

namespace cavity::codes {

/// The least and the largest size among the LLRs that are neither 0 nor infinite. Both are 0 if none is.
struct SizeRange {
    double least, largest;
};
SizeRange finite_sizes(std::span<const float> llrs);

/// Returns the power of two that raises the largest size to 2^-40, or lowers sizes above 2^40 as far as the
/// least stays above 2^20. Sums of such LLRs neither underflow nor come near 1e30, which stands for
/// certainty.
double gain_into_range(std::span<const float> llrs);

/// Writes `gain` times each LLR. `scaled` may be the LLRs themselves.
void scale_llrs(std::span<const float> llrs, double gain, float* scaled);

/// Converts a frame to floats, and returns the gain applied: 1, or a power of two if its largest size is
/// outside a float's range.
double narrow_llrs(std::span<const double> llrs, std::span<float> narrowed);

}  // namespace cavity::codes

#pragma once

#include <span>

namespace cavity {

/// The information that LLRs carry about bits that are all 0: the mean of 1 - log2(1 + e^-LLR). Overconfident
/// LLRs get less than they claim, and may get less than 0.
double measured_information(std::span<const float> llrs);

/// What LLRs claim to carry, from their sizes alone. Where they are true it has the same mean, and less
/// noise.
double claimed_information(std::span<const float> llrs);

}  // namespace cavity

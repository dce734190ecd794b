#pragma once

#include <span>

namespace cavity::codes {

/// The information that LLRs carry about bits that are all 0: the mean of 1 - log2(1 + e^-LLR). For
/// overconfident LLRs it is less than `claimed_information`, and may be negative.
double measured_information(std::span<const float> llrs);

/// The information that LLRs would carry if they were true, from their sizes alone. For true LLRs it has the
/// same mean as `measured_information`, and less variance.
double claimed_information(std::span<const float> llrs);

}  // namespace cavity::codes

#pragma once

// Minimax polynomials that a processor and a GPU must both use, to draw the same noise. Terms run from the
// highest power down.

#include <array>

namespace cavity {

/// The 16th root of ln(1 + e^-x), for x in [0, 16].
constexpr std::array kMaxStarTerms = {-1.14105721e-9F, 5.9838729e-8F,  -1.2859675e-6F, 1.45277772e-5F,
                                      -8.9358739e-5F,  2.37894365e-4F, 4.29221125e-4F, -3.85309761e-3F,
                                      -0.044067445F,   0.977353409F};

// These are within 2e-7, and take a third of the time of a general logarithm, sine and cosine.

/// -2 ln(1 + x) / x, for 1 + x within a factor of sqrt 2 from 1.
constexpr std::array kLogTerms = {0.207571336F, -0.326761356F, 0.344248838F, -0.397684911F,
                                  0.499431196F, -0.666712151F, 1.00000689F,  -1.99999984F};
/// cos(pi t / 2) and sin(pi t / 2) / t, in powers of t^2, for t in [-1, 1].
constexpr std::array kCosineTerms = {8.58190603e-4F, -0.0208106274F, 0.253650744F, -1.23369821F,
                                     0.999999953F};
constexpr std::array kSineTerms = {1.5082059e-4F, -4.67222797e-3F, 0.0796884806F, -0.64596336F, 1.57079629F};

}  // namespace cavity

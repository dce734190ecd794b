#pragma once

// Judging a bound on the largest log value. It is measured from the sum of each factor's largest logarithm.

#include <algorithm>
#include <cmath>
#include <span>

namespace cavity::graph {

/// Whether the bound proves an assignment optimal, in any units.
inline bool is_closed(double bound, double value) {
    return std::min(bound, 0.0) - value <= 1e-10 * std::abs(bound);
}

/// Whether the later half of the sweeps has lowered a bound by at most this share of its distance from 0.
/// The rule does not depend on the units. Fewer sweeps than 14 are too few to tell.
inline bool has_levelled_off(std::span<const double> bounds, double negligible_share) {
    return negligible_share > 0 && bounds.size() >= 14 &&
           bounds[(bounds.size() - 1) / 2] - bounds.back() <= negligible_share * -bounds.back();
}

/// Covers the rounding errors of a sum of logarithms, given the sum of their magnitudes.
inline double rounding_slack(double magnitude, size_t terms) {
    return 1e-13 * (magnitude + terms);
}

}  // namespace cavity::graph

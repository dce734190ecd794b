#pragma once

// When a bound on the largest log value proves an assignment optimal.

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace cavity::graph {

/// The largest gap that counts as closed. The `value` is measured from the sum of each factor's largest
/// logarithm.
inline double closed_gap(double value) {
    return 1e-10 * std::max(1.0, std::abs(value));
}

inline bool is_closed(double bound, double value) {
    return bound - value <= closed_gap(bound);
}

/// Covers the rounding errors of a sum of logarithms, given the sum of their magnitudes.
inline double rounding_slack(double magnitude, size_t terms) {
    return 1e-13 * (magnitude + terms);
}

}  // namespace cavity::graph

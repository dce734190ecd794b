#pragma once

namespace cavity::glm {

/// A standard Gaussian restricted to an interval.
struct Truncated {
    double log_mass;
    double mean;
    double variance;
};

/// Accurate however far into a tail the interval lies. Either end may be infinite.
Truncated truncate_gaussian(double low, double high);

}  // namespace cavity::glm

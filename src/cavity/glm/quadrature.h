#pragma once

#include <span>
#include <vector>

#include "cavity/base/function_ref.h"

namespace cavity::glm {

/// Points of many problems. The problems advance in step, so that a function with a high cost per call, such
/// as one written in Python, is called a few times on long arrays.
struct Samples {
    std::span<const size_t> problems;
    std::span<const double> xi;
    std::span<double> log_weights;  ///< To be filled: L(xi), which may be -infinity.
    std::span<double> values;       ///< May be filled: u(xi).
};
using Integrand = FunctionRef<void(const Samples&)>;

/// Moments under the weight Dxi exp(L(xi)). They are NaN where its integral is zero or infinite.
struct Tilted {
    double log_mass;
    double mean, variance;
    double value_mean, value_variance;
    double covariance;  ///< Of u and xi.
};

/// Adaptive quadrature that follows the slope of L, so it finds peaks however narrow or far out they are.
std::vector<Tilted> integrate_tilted(size_t count, Integrand integrand, double tolerance);

struct Peak {
    double xi;
    double height;
};

/// The maximum of L(xi) - xi^2/2: what is left of the integral at zero temperature.
std::vector<Peak> find_peaks(size_t count, Integrand integrand);

/// A Clenshaw-Curtis rule on [0, 1], with `order` + 1 nodes. `order` is even.
struct QuadratureRule {
    explicit QuadratureRule(size_t order);
    std::vector<double> nodes, weights;
};

}  // namespace cavity::glm

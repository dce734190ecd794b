#pragma once

// Residuals whose terms are summed with twice the precision of a double. Near a solution those terms cancel,
// and plain sums would leave only their rounding errors.

#include "cavity/base/function_ref.h"
#include "cavity/gaussian/linear_model.h"

namespace cavity::gaussian {

/// A vector as the sum of two, of which `low` holds the rounding error of `high`. An empty one is zero.
struct PreciseVector {
    std::span<const double> high, low;
};

using ResidualAt = FunctionRef<Buffer<double>(PreciseVector x)>;

/// b - A x, for an x that is not empty.
Buffer<double> precise_residual(const SymmetricMatrix& a, std::span<const double> b, PreciseVector x);

/// How a model's factors miss their values, r = value - J x.
struct Misfit {
    Buffer<double> gradient;  ///< J^T r, which is the residual of the normal equations.
    double square = 0;        ///< |r|^2
    double magnitude = 0;     ///< The squared norm of |J| |x| + |value|.
};
Misfit misfit_at(const LinearModel& model, PreciseVector x);

}  // namespace cavity::gaussian

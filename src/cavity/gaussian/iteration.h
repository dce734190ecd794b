#pragma once

#include <span>

#include "cavity/base/function_ref.h"
#include "cavity/gaussian/residual.h"

namespace cavity::gaussian {

/// An iterative method for the correction d in A d = r. One mechanism then serves both for warm starts and
/// for repairing rounding errors.
class Iteration {
  public:
    virtual ~Iteration() = default;

    /// Begins again from d = 0. `r` is not zero.
    virtual void restart(std::span<const double> r) = 0;
    /// Returns a cheap estimate of |r - A d| / |r|: infinity if the method diverges, NaN if it can go no
    /// further.
    virtual double step() = 0;
    virtual void write_correction(std::span<double> d) const = 0;
    /// Whether later iterates are better ones, so that no earlier one need be kept.
    virtual bool always_improves() const = 0;
};

/// Sets `scaled` to r_i scales_i / unit, and returns the unit that makes the largest 1.
double scale_to_unit(std::span<const double> r, std::span<const double> scales, std::span<double> scaled);

/// Called after each step with a forecast of the steps left. It ends the run by returning false.
using Supervisor = FunctionRef<bool(double steps_done, double steps_left)>;

/// Forecasts the steps in which residuals with this `history` will fall by the further factor `needed_fall`.
double forecast_steps(std::span<const double> history, double needed_fall);

/// Improves `solution.x`, whose residual is `residual`, and sets the solution's status and history.
void iterate(Iteration& iteration, Residual& residual, const SolveOptions& options, Supervisor supervisor,
             Solution& solution);

}  // namespace cavity::gaussian

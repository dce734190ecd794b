#pragma once

// Bounds the distance from an x that message passing has found to the minimum of a convex energy, in a few
// passes over A.
//
// Let r be the shortest subgradient of the energy at x, and mu the least eigenvalue of its Hessian in the
// variables that are not at a corner, both with the columns scaled to unit size. The distance is at most |r|
// / mu. A ridge gives a floor for mu. Otherwise conjugate gradients must reduce a random vector to zero,
// which they cannot do without finding every direction of low curvature, and mu is their least Ritz value.
//
// A loss with corners is smoothed as in `SmoothedTerms`, with the iteration's V and g, and its gaps count
// towards r.

#include "cavity/glm/iteration.h"

namespace cavity::glm {

class Certificate {
  public:
    /// The energy must be convex. `sweeper` may be null.
    Certificate(const Iteration& iteration, NarrowSweeper* sweeper)
        : iteration_(iteration), nodes_(iteration.nodes), sweeper_(sweeper) {}

    /// Returns the bound on the present iterate's relative error, divided by `goal`. It is infinite where
    /// there is no bound, as when the Hessian is singular or nearly so.
    double excess(const History& history, double goal);

  private:
    double take_gradient(bool is_smooth, Buffer<double>& gradient);
    void multiply_hessian(const Buffer<double>& in, Buffer<double>& out);
    double probe_least_eigenvalue();

    const Iteration& iteration_;
    const Nodes& nodes_;
    NarrowSweeper* sweeper_;
    Buffer<double> row_curvatures_;
    Buffer<double> scales_;     ///< They give the Hessian a unit diagonal, and are zero at a corner.
    Buffer<double> ridges_;     ///< The regulariser's share of that diagonal.
    std::vector<bool> probed_;  ///< The variables that were free when `least_eigenvalue_` was found.
    double least_eigenvalue_ = 0;
};

}  // namespace cavity::glm

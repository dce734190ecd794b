#pragma once

#include "cavity/gaussian/elimination/factor.h"
#include "cavity/gaussian/precise_residual.h"

namespace cavity::gaussian {

/// The limits below which a correction d is too small to matter.
struct RefinementGoal {
    double share_of_x;  ///< max |d| / max |x|, both unweighted and weighted by sqrt(A_ii).
    double energy = 0;  ///< d^T A d, which counts only once the corrections have stopped shrinking.
};

struct Refinement {
    bool is_accurate;  ///< False if the corrections stopped shrinking short of the goal.
    double energy;     ///< d^T A d of the correction made since the last residual.
};

/// Iterative refinement of an x that `factor` has just given.
///
/// x is held in two doubles meanwhile. Otherwise heavily weighted factors would turn its rounding errors into
/// large residuals, whose own rounding would swamp the residuals of the weak factors.
Refinement refine(const Factor& factor, std::span<const double> diagonal, ResidualAt residual_at,
                  RefinementGoal goal, std::span<double> x, ProgressReporter& reporter);

}  // namespace cavity::gaussian

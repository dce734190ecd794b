#pragma once

#include "cavity/gaussian/elimination/factor.h"
#include "cavity/gaussian/precise_residual.h"

namespace cavity::gaussian {

/// When a correction d is too small to matter.
struct RefinementGoal {
    double share_of_x;  ///< Its size over that of x, both as the rows are and weighted by the root of A's
                        ///< diagonal.
    double energy = 0;  ///< d^T A d, which counts only once the corrections have stopped shrinking.
};

struct Refinement {
    bool is_accurate;  ///< False if the corrections stopped shrinking short of the goal.
    double energy;     ///< That of the correction made since the last residual.
};

/// Solves again and again for the error of x, which `factor` has just given.
///
/// x has twice its precision meanwhile. Otherwise stiff factors would pull hard on its rounding errors, and
/// the rounding of those pulls would drown what the weak factors say.
Refinement refine(const Factor& factor, std::span<const double> diagonal, ResidualAt residual_at,
                  RefinementGoal goal, std::span<double> x, ProgressReporter& reporter);

}  // namespace cavity::gaussian

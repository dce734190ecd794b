#pragma once

#include "cavity/gaussian/plan.h"
#include "cavity/gaussian/precise_residual.h"

namespace cavity::gaussian {

struct IteratedSolution : Solution {
    /// Whether `Method::automatic` should turn to elimination, as the quicker way or the only sure one.
    bool should_eliminate = false;
};

struct RightHandSide {
    std::span<const double> b;
    ResidualAt residual_at;  ///< From the user's own numbers, of which A and b may be rounded sums.
    ErrorUnit unit = ErrorUnit::solution;
};

/// Runs `method`, for which `automatic` means conjugate gradients. `start` is empty, or a guess at x.
IteratedSolution solve_by_iteration(const Plan& plan, Method method, const RightHandSide& side,
                                    std::span<const double> start, ProgressReporter& reporter);

/// Marks a run whose residual is as small as rounding allows, and still does not bound its error.
void mark_as_unproved(Solution& solution);
bool is_unproved(const Solution& solution);

/// Why precisions that have not settled are of no use.
const char* why_unsettled(const Precisions& precisions);

}  // namespace cavity::gaussian

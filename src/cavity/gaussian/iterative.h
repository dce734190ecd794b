#pragma once

#include "cavity/gaussian/plan.h"
#include "cavity/gaussian/precise_residual.h"

namespace cavity::gaussian {

struct IteratedSolution : Solution {
    /// Whether `Method::automatic` should turn to elimination, because it is faster or the iteration failed.
    bool should_eliminate = false;
};

struct RightHandSide {
    std::span<const double> b;
    ResidualAt residual_at;  ///< Uses the user's own numbers, of which A and b may be rounded sums.
    ErrorUnit unit = ErrorUnit::solution;
};

/// Runs `method`, for which `automatic` means conjugate gradients. `start` is empty, or a guess at x.
IteratedSolution solve_by_iteration(const Plan& plan, Method method, const RightHandSide& side,
                                    std::span<const double> start, ProgressReporter& reporter);

/// Marks a run whose residual is as small as rounding allows, and still does not bound its error.
void mark_as_unproved(Solution& solution);
bool is_unproved(const Solution& solution);

/// The reason to report for precisions that have not settled.
const char* why_unsettled(const Precisions& precisions);

}  // namespace cavity::gaussian

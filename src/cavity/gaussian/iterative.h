#pragma once

#include "cavity/gaussian/plan.h"

namespace cavity::gaussian {

struct IteratedSolution : Solution {
    /// The bound with which the error was judged, or 0 if the run did not get that far.
    double amplification = 0;
    /// Whether `Method::automatic` should turn to elimination, as the quicker way or the only sure one.
    bool should_eliminate = false;
};

/// Runs `method`, for which `automatic` means conjugate gradients. `start` is empty, or a guess at x.
IteratedSolution solve_by_iteration(const Plan& plan, Method method, std::span<const double> b,
                                    std::span<const double> start, ErrorUnit unit,
                                    ProgressReporter& reporter);

/// Why precisions that have not settled are of no use.
const char* why_unsettled(const Precisions& precisions);

}  // namespace cavity::gaussian

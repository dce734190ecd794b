#pragma once

#include "cavity/syndrome/shot_priors.h"
#include "cavity/syndrome/windows/window_plan.h"

namespace cavity::syndrome {

/// Finds the gaps of long shots that are solved, in one closed window after another. A shot is wrong if an
/// odd number of its windows' rivals are right. Invalid shots are left as they are. `priors` may have no
/// lists.
void appraise_in_windows(const WindowPlan& closed, std::span<ShotOutcome> shots, ShotPriors priors,
                         const Lazy<double>& headroom, Poll poll);

}  // namespace cavity::syndrome

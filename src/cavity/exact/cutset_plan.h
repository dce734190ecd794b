#pragma once

// Trades time for memory where a whole junction tree does not fit: by islands, and by conditioning (Pearl,
// 1986) on a *cutset* of variables, each of whose joint states leaves a smaller *slice* of the model.

#include "cavity/base/budget.h"
#include "cavity/exact/exact_plan.h"
#include "cavity/junction/model_part.h"

namespace cavity::exact {

struct CutsetPlan {
    std::vector<VariableId> held;  ///< Free variables of the reduced model. There may be none.
    junction::ModelPart part;      ///< The tree on the variables that are not held.
    std::optional<junction::TreeIslands> islands;
    std::vector<bool> wanted, reach;  ///< As in `ExactPlan`, for the part.
    double slices = 1;
    double slice_operations = 0;
    double bytes = 0;

    double seconds() const { return slices * slice_operations / ExactCost::kOperationsPerSecond; }
};

/// The fastest plan within `bytes` that annealing finds, starting from the tree of `plain`. It may be far too
/// slow, and there is none if even the search was hopeless.
///
/// The search takes a share of the time that its best plan would, and a part of `budget` at most.
std::optional<CutsetPlan> plan_cutset(const ExactPlan& plain, Scale scale, double bytes, uint64_t seed,
                                      Budget& budget);

}  // namespace cavity::exact

#pragma once

#include "cavity/regions/gbp.h"
#include "cavity/regions/region_messages.h"

namespace cavity {

/// Sweeps until the messages settle or the budget ends. It fills in `converged`, `exact`, `iterations`,
/// `residuals` and `details`. `reset` puts the messages back at their start.
Answer solve_regions(const RegionGraph& regions, RegionMessages& messages, RegionSolver solver,
                     const BpOptions& options, Budget& budget, FunctionRef<void()> reset);

}  // namespace cavity

#pragma once

#include "cavity/regions/gbp.h"
#include "cavity/regions/region_messages.h"

namespace cavity::regions {

/// Sweeps until the messages settle or the budget ends. It fills in `converged`, `exact`, `iterations`,
/// `residuals` and `details`.
Answer solve_regions(const RegionGraph& regions, RegionMessages& messages, RegionSolver solver,
                     const BpOptions& options, Budget& budget);

}  // namespace cavity::regions

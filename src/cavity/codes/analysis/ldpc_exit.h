#pragma once

#include "cavity/codes/analysis/code_ensemble.h"
#include "cavity/codes/analysis/exit_chart.h"

namespace cavity::codes {

/// The curves come from `ensemble`, the verdict from density evolution, and the trajectory from flooding
/// sum-product on `graph`.
///
/// With one type of edge the a priori LLRs are Gaussian, as is usual. With several, edges gain information at
/// very different speeds, so the a priori densities are those of a successful run of density evolution: on
/// this channel if the tunnel is open, and else on one just within the threshold.
ExitChart ldpc_exit_chart(const Ensemble& ensemble, const WorkingGraph& graph, const ExitOptions& options);

}  // namespace cavity::codes

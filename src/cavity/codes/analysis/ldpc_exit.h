#pragma once

#include "cavity/codes/analysis/code_ensemble.h"
#include "cavity/codes/analysis/exit_chart.h"

namespace cavity {

/// The curves are of `ensemble`, the verdict is density evolution's, and the trajectory is of flooding
/// sum-product on `graph`.
///
/// With one type of edge the a priori LLRs are Gaussian, as is usual. With several, edges learn at very
/// different speeds, so the a priori densities are those that density evolution meets on its way to success:
/// on this channel if the tunnel is open, and else just within the threshold.
ExitChart ldpc_exit_chart(const Ensemble& ensemble, const WorkingGraph& graph, const ExitOptions& options);

}  // namespace cavity

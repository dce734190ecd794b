#pragma once

#include "cavity/syndrome/options.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// Float32 belief propagation that stops when its decision meets the syndrome. The methods `bp_osd` and
/// `bp_lsd` finish the other shots by elimination. If soft output is wanted and the graph has no cycle, BP
/// does not stop before it is exact. The graph and the weights must outlive the solver.
std::unique_ptr<Solver> make_bp_solver(const parity::TannerGraph& graph, std::span<const float> weights,
                                       const SyndromeOptions& options);

}  // namespace cavity::syndrome

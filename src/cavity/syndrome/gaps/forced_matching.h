#pragma once

#include "cavity/syndrome/gaps/contest.h"
#include "cavity/syndrome/gaps/sides.h"

namespace cavity::syndrome {

/// Finds the lightest rival exactly, by one matching on each of the `sided` graphs. The arguments must
/// outlive the finder.
std::unique_ptr<RivalFinder> make_forced_matching(const SearchGraph& graph, std::span<const SidedGraph> sided,
                                                  std::span<const float> weights);

}  // namespace cavity::syndrome

#pragma once

#include "cavity/matching/matching_graph.h"
#include "cavity/syndrome/gaps/contest.h"

namespace cavity::syndrome {

/// For a graph without sides, such as a torus. Matches again and again, and each time makes the edges of the
/// last solution heavier. That wears out the leader and its local variants, until a rival is lighter. The
/// arguments must outlive the finder.
std::unique_ptr<RivalFinder> make_doubted_matching(const SearchGraph& graph,
                                                   const matching::MatchingGraph& matched,
                                                   std::span<const float> weights);

}  // namespace cavity::syndrome

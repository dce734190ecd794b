#pragma once

#include "cavity/syndrome/gaps/contest.h"
#include "cavity/syndrome/options.h"

namespace cavity::syndrome {

/// Draws corrections by Relay-BP, with the leader's variables made a little heavier. A contest gets more
/// sweeps the likelier it is that a rival has been missed. The graph and the weights must outlive the finder.
std::unique_ptr<RivalFinder> make_rival_sampler(const SearchGraph& graph, std::span<const float> weights,
                                                double headroom, const SyndromeOptions& options);

}  // namespace cavity::syndrome

#pragma once

#include "cavity/syndrome/gaps/contest.h"

namespace cavity::syndrome {

/// Samples and decodes errors for up to about a second, and returns by how many nats they were missed less
/// often than `unseen_gap` predicts. It claims no more than those shots can show, so a model that is far
/// better than that gets gaps that are too small.
double measure_headroom(const SearchGraph& graph, std::span<const float> weights, Poll poll);

}  // namespace cavity::syndrome

#pragma once

#include <span>
#include <vector>

#include "cavity/base/budget.h"

namespace cavity::loopy {

/// What it costs, in nats, to put two nodes in different modes.
struct Tie {
    uint32_t first, second;
    float weight;
};

/// Cuts a graph into the parts that can change their mode on their own, and numbers each node's part from 0.
///
/// A node's `cohesion` is the weight that it adds to the loops around it. A part stays apart from a neighbour
/// if both have far more cohesion than ties to the outside, and one of them has ties of at most
/// `most_nats_to_turn`.
std::vector<uint32_t> cohesive_parts(std::span<const float> cohesion, std::span<const Tie> ties,
                                     float most_nats_to_turn, Budget& budget);

}  // namespace cavity::loopy

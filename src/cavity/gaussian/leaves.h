#pragma once

#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

/// Takes the leaves off A's graph, again and again. What stays lies on or between cycles.
struct PrunedLeaves {
    static constexpr uint32_t kNoParent = ~uint32_t{0};

    explicit PrunedLeaves(const SymmetricMatrix& a);

    Buffer<uint32_t> order;    ///< The nodes that went.
    Buffer<uint32_t> parents;  ///< The one neighbour that each of them still had, if any.
    Buffer<double> values;     ///< Of the edge to it.
};

/// The same, or nothing if the graph has a cycle.
std::optional<PrunedLeaves> prune_forest(const SymmetricMatrix& a);

}  // namespace cavity::gaussian

#pragma once

#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

/// Repeatedly removes the leaves of A's graph. What stays lies on or between cycles.
struct PrunedLeaves {
    static constexpr uint32_t kNoParent = ~uint32_t{0};

    explicit PrunedLeaves(const SymmetricMatrix& a);

    Buffer<uint32_t> order;    ///< The nodes removed, in order.
    Buffer<uint32_t> parents;  ///< The neighbour that each had when it was removed, or `kNoParent`.
    Buffer<double> values;     ///< The entry of A on the edge to that neighbour.
};

/// Prunes all of A's graph, or returns nothing if it has a cycle.
std::optional<PrunedLeaves> prune_forest(const SymmetricMatrix& a);

}  // namespace cavity::gaussian

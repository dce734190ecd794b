#pragma once

// TRW-S carries news along the paths that ascend in its order, and can update nodes together that are not
// neighbours. Breadth-first layers from a far corner give both long paths and wide fronts, on any graph and
// however its variables are numbered. On an image they are the diagonals:
//
//     0 1 2 3
//     1 2 3 4
//     2 3 4 5
//
// A few layers are moved to the end of the order. That parts the rest into *segments* that no edge joins.

#include <vector>

#include "cavity/base/lists.h"
#include "cavity/graph/names.h"

namespace cavity::pairwise {

/// A variable's place in the order.
using Node = uint32_t;

struct SweepOrder {
    /// The order does not depend on the threads. It has at most `most_segments` that they can share.
    SweepOrder(const Lists<VariableId, uint32_t>& neighbours, size_t most_segments);

    Buffer<VariableId> variables;  ///< The variable at each node.
    /// The first node of each *level*, and then the count of nodes. No edge joins two nodes of a level.
    std::vector<Node> level_starts;
    /// The first level of each segment, and then that of the layers between them.
    std::vector<uint32_t> segment_starts;
};

}  // namespace cavity::pairwise

#pragma once

#include "cavity/gaussian/elimination/block_graph.h"

namespace cavity::gaussian {

/// The symbolic factorisation of a graph in a given order. `parents` and `separator_sizes` name a node by its
/// place in that order.
struct Fill {
    Fill(const BlockGraph& graph, Buffer<uint32_t> node_order);

    Buffer<uint32_t> order;
    /// The elimination tree: the first later node to which each is joined when its turn comes, or the number
    /// of nodes if there is none.
    Buffer<uint32_t> parents;
    /// For each node, the total rows of the later nodes to which it is then joined.
    Buffer<uint32_t> separator_sizes;
    double multiplications = 0;
};

/// An order of a forest that keeps each subtree together, with its root last and its largest subtree first.
/// Each parent must be numbered after its children, and the parent of a root is `parents.size()`.
Buffer<uint32_t> postorder(std::span<const uint32_t> parents);

/// The multiplications needed to eliminate `pivots` rows of a dense matrix that has `rest` more.
inline double elimination_multiplications(double pivots, double rest) {
    return pivots * (rest * (rest + pivots) + pivots * pivots * (1.0 / 3)) / 2;
}

}  // namespace cavity::gaussian

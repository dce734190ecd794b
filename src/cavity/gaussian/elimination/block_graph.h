#pragma once

#include "cavity/base/lists.h"
#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

/// The pattern of a symmetric matrix. A *node* is a run of rows that have the same neighbours, as the numbers
/// of a vector variable do. They are eliminated together.
struct BlockGraph {
    /// Makes a node of each maximal run.
    static BlockGraph of(const SymmetricMatrix& a);
    /// Estimates the ratio of nodes to rows from a sample of the rows.
    static double nodes_per_row(const SymmetricMatrix& a);

    /// Whether every entry of `a` lies within a node or along an edge.
    bool covers(const SymmetricMatrix& a) const;

    uint32_t size() const { return neighbours.size(); }
    uint32_t dimension(uint32_t node) const { return offsets[node + 1] - offsets[node]; }
    size_t edge_count() const { return neighbours.items.size() / 2; }

    Buffer<uint32_t> offsets;  ///< Each node's first row, and then the number of rows.
    Lists<uint32_t, uint32_t> neighbours;
};

/// The place of each item in `order`.
Buffer<uint32_t> invert_order(std::span<const uint32_t> order);

}  // namespace cavity::gaussian

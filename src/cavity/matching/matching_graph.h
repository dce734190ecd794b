#pragma once

#include <array>
#include <cstdint>

#include "cavity/base/buffer.h"
#include "cavity/parity/binary_matrix.h"

namespace cavity::matching {

/// A check matrix as a graph: each check is a node, and each column an edge. A column with a single one leads
/// to an extra node, the boundary. It is immutable, and threads share it.
///
/// An edge is an *arc* out of each of its checks. A node's arcs are padded to whole *blocks* of one size, so
/// that loops over a block have a predictable length, and so that a hub can be searched a block at a time.
class MatchingGraph {
  public:
    struct Edge {
        std::array<uint32_t, 2> ends;
        /// The arc out of each end. No arc leaves the boundary, so there it is a spare one, in no block.
        std::array<uint32_t, 2> arcs;
    };

    static constexpr uint32_t kPlaceBits = 4;
    static constexpr uint32_t kMaxBlockSize = 1 << kPlaceBits;

    /// Every column of `checks` has at most two ones.
    explicit MatchingGraph(const BinaryMatrix& checks);

    size_t check_count() const { return starts_.size() - 1; }
    size_t column_count() const { return edges_.size(); }
    size_t arc_count() const { return columns_.size(); }
    uint32_t boundary() const { return check_count(); }
    uint32_t block_size() const { return block_size_; }

    /// A check has at least one block.
    uint32_t first_arc(uint32_t check) const { return starts_[check]; }
    uint32_t end_arc(uint32_t check) const { return starts_[check + 1]; }
    const Edge& edge(uint32_t column) const { return edges_[column]; }
    uint32_t column(uint32_t arc) const { return columns_[arc]; }

  private:
    uint32_t block_size_;
    Buffer<uint32_t> starts_;
    Buffer<uint32_t> columns_;
    Buffer<Edge> edges_;
};

}  // namespace cavity::matching

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "cavity/base/lists.h"

namespace cavity::survey {

using Edge = std::array<uint32_t, 2>;

/// A simple undirected graph. Vertices count from 0.
class Graph {
  public:
    /// An edge that repeats an earlier one, in either direction, is dropped. A self-loop is an `InputError`.
    explicit Graph(size_t vertex_count = 0, std::vector<Edge> edges = {});

    size_t vertex_count() const { return neighbours_.size(); }
    std::span<const Edge> edges() const { return edges_; }
    /// A vertex's neighbours, in the order of the edges.
    std::span<const uint32_t> neighbours(size_t vertex) const { return neighbours_[vertex]; }
    size_t degree(size_t vertex) const { return neighbours(vertex).size(); }

    Buffer<uint32_t> by_falling_degree() const;
    /// Counts the edges whose ends have the same colour.
    size_t count_conflicts(std::span<const uint32_t> colours) const;
    /// The graph on `vertices`, numbered by their place there. Edges keep their order and direction.
    Graph induced(std::span<const uint32_t> vertices) const;

  private:
    void list_neighbours(size_t vertex_count);
    bool has_repeated_edges() const;
    void drop_repeated_edges();

    std::vector<Edge> edges_;
    Lists<uint32_t> neighbours_;
};

}  // namespace cavity::survey

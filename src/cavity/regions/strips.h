#pragma once

#include "cavity/orders/interaction_graph.h"

namespace cavity::regions {

/// Clusters that cover a lattice with overlapping strips, each of which is treated exactly along its length.
///
/// The distances from two corners serve as coordinates, across the strips and along them. Neighbours differ
/// by at most 1 in each, so a cluster takes a strip's whole width and two steps of its length. On a square
/// lattice the strips run diagonally, and a cluster has as many variables as the strip is wide. On a graph
/// that is no lattice, the clusters are valid but huge.
class Strips {
  public:
    explicit Strips(const orders::InteractionGraph& graph);

    /// A new strip starts every `width / 2` steps.
    Lists<VariableId> clusters(size_t width) const;

    /// The breadth-first searches that finding the coordinates takes.
    static constexpr size_t kSearches = 24;

  private:
    std::vector<uint32_t> components_, across_, along_;
};

}  // namespace cavity::regions

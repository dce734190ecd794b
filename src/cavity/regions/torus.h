#pragma once

#include <array>

#include "cavity/orders/interaction_graph.h"

namespace cavity::regions {

/// A square lattice that wraps round in both directions. It has no corners from which `Strips` could measure,
/// so its directions are carried from square to square instead.
class Torus {
  public:
    /// Nothing if the graph is not one.
    static std::optional<Torus> find(const orders::InteractionGraph& graph);

    /// As `Strips::clusters`: staircases of `width` variables, across strips that close into rings.
    Lists<VariableId> clusters(size_t width) const;

  private:
    /// The neighbours to the east, north, west and south.
    using Compass = std::array<VariableId, 4>;

    std::vector<Compass> compasses_;
    std::vector<int64_t> diagonals_;  ///< x + y, which is defined only modulo `period_`.
    int64_t period_ = 0;
};

}  // namespace cavity::regions

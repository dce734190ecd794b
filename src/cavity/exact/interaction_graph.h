#pragma once

#include <optional>

#include "cavity/exact/lists.h"
#include "cavity/graph/names.h"

namespace cavity {

constexpr VariableId kNoVariable = ~VariableId{0};

/// Variables, joined where they share a scope.
struct InteractionGraph {
    std::vector<State> cardinalities;
    Lists<VariableId> neighbours;

    static InteractionGraph of_scopes(std::vector<State> cardinalities, const Lists<VariableId>& scopes);

    size_t size() const { return cardinalities.size(); }
    /// The graph among `kept`, which are numbered by their places in that list.
    InteractionGraph induced(std::span<const VariableId> kept) const;
    /// The first `count` variables that a breadth-first search meets. It enters each component at the first
    /// variable from `start` on or, with `from_far_end`, where a search from there ends. `mirrored` reverses
    /// each list.
    std::vector<VariableId> breadth_first(VariableId start, size_t count, bool from_far_end = false,
                                          bool mirrored = false) const;
    /// Whether some variables each have more than `degree` neighbours among them, so that no order is that
    /// narrow.
    bool has_core(size_t degree) const;
};

/// What eliminating the variables in some order leaves behind. Variables go by their places in that order.
struct EliminationTree {
    /// For each variable, its neighbours when its turn comes, in no order. The first to go of them is its
    /// parent.
    Lists<VariableId> separators;
    std::vector<VariableId> parents;  ///< `kNoVariable` for a root.
    double entries = 0;               ///< Of the tables on each variable with its separator.

    /// Gives up, with nothing, once the entries pass `most_entries`.
    static std::optional<EliminationTree> of(const InteractionGraph& graph, std::span<const VariableId> order,
                                             double most_entries);
};

}  // namespace cavity

#pragma once

#include <optional>

#include "cavity/base/lists.h"
#include "cavity/graph/names.h"

namespace cavity::orders {

/// Variables, joined where they share a scope.
struct InteractionGraph {
    std::vector<State> cardinalities;
    Lists<VariableId> neighbours;
    /// Constrains the orders of this graph: the variables that are marked go after all the others. It may be
    /// empty.
    std::vector<bool> goes_last;

    static InteractionGraph of_scopes(std::vector<State> cardinalities, const Lists<VariableId>& scopes);

    size_t size() const { return cardinalities.size(); }
    bool is_postponed(VariableId variable) const { return !goes_last.empty() && goes_last[variable]; }
    /// The graph among `kept`, which are numbered by their places in that list.
    InteractionGraph induced(std::span<const VariableId> kept) const;
    /// All variables, in the order of a breadth-first search of each component from a far end: from where a
    /// search from its first variable, counting from `start`, ends. `mirrored` takes each variable's
    /// neighbours in reverse.
    std::vector<VariableId> breadth_first(VariableId start, bool mirrored) const;
    /// About `count` variables near `start`. Hubs are not followed, since their neighbours need not be near
    /// each other.
    std::vector<VariableId> neighbourhood(VariableId start, size_t count) const;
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
    /// The total size of the tables on each variable and its separator.
    double entries = 0;

    /// Gives up, with nothing, once the entries pass `most_entries`.
    static std::optional<EliminationTree> of(const InteractionGraph& graph, std::span<const VariableId> order,
                                             double most_entries);
};

}  // namespace cavity::orders

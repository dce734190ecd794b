#pragma once

#include "cavity/base/budget.h"
#include "cavity/orders/interaction_graph.h"

namespace cavity::orders {

/// No order with more table entries is ever returned, so a table's size fits an integer and its axes a mask.
constexpr double kMostOrderEntries = 0x1p56;

struct OrderBudget {
    /// Orders with more entries are abandoned.
    double most_entries = kMostOrderEntries;
    /// A large graph is given up at once if a part of it needs more.
    double most_entries_in_a_part = kMostOrderEntries;
    /// The entries that the caller could pay for. The further the best order is beyond them, the sooner the
    /// search ends.
    double affordable_entries = kMostOrderEntries;
    /// How often the order will be used.
    double uses = 1;
    uint64_t seed = 0;
    size_t threads = 1;
};

struct EliminationOrder {
    std::vector<VariableId> variables;  ///< The first is eliminated first.
    /// The total size of the tables on each variable and its neighbours at its turn.
    double entries = 0;
};

/// The best of randomised min-fill and weighted min-fill orders and of breadth-first sweeps, which suit
/// grids.
///
/// The search lasts for a fraction of the time that inference on its best order would. It counts steps, not
/// seconds, so its result depends on the seed alone. It gives up on a large graph as soon as a part of it
/// proves too wide.
std::optional<EliminationOrder> find_order(const InteractionGraph& graph, const OrderBudget& effort,
                                           Budget& budget);

/// Tries a few neighbourhoods of a large graph, which together are a small share of it.
bool has_too_wide_part(const InteractionGraph& graph, const OrderBudget& effort, Budget& budget);

}  // namespace cavity::orders

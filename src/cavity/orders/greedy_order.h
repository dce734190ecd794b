#pragma once

#include "cavity/base/philox.h"
#include "cavity/orders/fill_graph.h"
#include "cavity/orders/order_search.h"

namespace cavity::orders {

/// One attempt at an elimination order.
struct OrderTrial {
    std::optional<EliminationOrder> order;  ///< Absent if it took too many entries or steps.
    double steps = 0;                       ///< A measure of the time that it took.
};

/// How a greedy order scores a variable: by the edges that eliminating it would add.
struct Greed {
    bool weighted;    ///< Counts each edge by its ends' cardinalities.
    bool per_degree;  ///< Divides by the neighbours, which favours finishing a large clique over starting
                      ///< another.
    double noise;     ///< Each variable's score is multiplied by its own draw from [1, 1 + noise).
};

/// Keeps an order's cliques small by leaving variables out of it.
struct Narrowing {
    double most_clique_entries;
    /// A clique that is too large loses the variable with the largest product of this number and its degree.
    std::span<const float> readiness;
};

OrderTrial greedy_order(FillGraph graph, const Greed& greed, RandomStream& random, double most_entries,
                        Budget& budget, const Narrowing* narrowing = nullptr, double most_steps = HUGE_VAL);

/// Breadth-first search in reverse, which moves one front across the graph.
OrderTrial sweep_order(const InteractionGraph& graph, VariableId start, bool mirrored, double most_entries);

/// Eliminates, while there is one, a variable that is not postponed and whose neighbours are all joined. No
/// order can do better by them.
EliminationOrder eliminate_simplicial(FillGraph& graph, Budget& budget);

}  // namespace cavity::orders

#pragma once

// Marginal MAP is max_q Σ_s Π_a ψ_a(q, s). A sum and a maximum do not commute, so an elimination order must
// take every summed variable before the maximised ones.

#include "cavity/exact/exact_query.h"
#include "cavity/orders/order_search.h"
#include "cavity/tables/reduced_model.h"

namespace cavity::exact {

/// Marks the free variables of a reduced model that are among the model's `variables`.
std::vector<bool> free_among(const tables::ReducedModel& model, std::span<const VariableId> variables);

/// An assignment as `Task::mmap` gives it, from the states of the free variables.
std::vector<State> queried_states(const FactorGraph& model, const tables::ReducedModel& reduced,
                                  std::span<const VariableId> query, std::span<const State> free_states);

/// The free variables that may be maximised over. There are none unless the task is `Task::mmap`.
class Maximised {
  public:
    Maximised(const tables::ReducedModel& model, const Query& query);

    /// Finds an order, and marks in `graph.goes_last` the variables that it maximises over.
    std::optional<orders::EliminationOrder> find_order(orders::InteractionGraph& graph,
                                                       const orders::OrderBudget& effort,
                                                       Budget& budget) const;

    bool operator==(const Maximised&) const = default;

  private:
    std::vector<bool> queried_;
    /// Those, and the variables that zeros make functions of them. A sum with one term is also a maximum, so
    /// the links of a gate on n queried inputs need not become a table of 2^n entries.
    std::vector<bool> determined_;
};

}  // namespace cavity::exact

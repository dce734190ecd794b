#include "cavity/exact/maximised.h"

#include <algorithm>

namespace cavity::exact {

namespace {

/// Whether a table allows at most one state of the variable at `slot`, whatever the states of the others.
bool determines(const tables::ReducedModel& model, size_t table, size_t slot) {
    const auto [values, scale, factor] = model.tables[table];
    if (values == nullptr) return false;
    const auto scope = model.scopes[table];
    const size_t extent = model.cardinalities[scope[slot]];
    size_t slabs = 1, stride = 1;
    for (const VariableId variable : scope.first(slot)) slabs *= model.cardinalities[variable];
    for (const VariableId variable : scope.subspan(slot + 1)) stride *= model.cardinalities[variable];
    for (size_t row = 0; row < slabs * stride; ++row) {
        const double* first = values + row / stride * stride * extent + row % stride;
        size_t allowed = 0;
        for (size_t state = 0; state < extent; ++state) allowed += first[state * stride] != zero_of(scale);
        if (allowed > 1) return false;
    }
    return true;
}

std::vector<bool> with_functions_of(const tables::ReducedModel& model, std::vector<bool> known) {
    const auto tables_of = Lists<uint32_t>::grouped(known.size(), [&](const auto& add) {
        for (uint32_t table = 0; table < model.tables.size(); ++table) {
            for (const VariableId variable : model.scopes[table]) add(variable, table);
        }
    });
    std::vector<VariableId> found;
    for (VariableId variable = 0; variable < known.size(); ++variable) {
        if (known[variable]) found.push_back(variable);
    }
    const auto is_unknown = [&](VariableId variable) { return !known[variable]; };
    for (size_t next = 0; next < found.size(); ++next) {
        for (const uint32_t table : tables_of[found[next]]) {
            const auto scope = model.scopes[table];
            if (std::ranges::count_if(scope, is_unknown) != 1) continue;
            const size_t slot = std::ranges::find_if(scope, is_unknown) - scope.begin();
            if (!determines(model, table, slot)) continue;
            known[scope[slot]] = true;
            found.push_back(scope[slot]);
        }
    }
    return known;
}

}  // namespace

std::vector<bool> free_among(const tables::ReducedModel& model, std::span<const VariableId> variables) {
    std::vector<bool> marks(model.cardinalities.size());
    for (const VariableId variable : variables) {
        if (model.free_variable(variable) != kNoVariable) marks[model.free_variable(variable)] = true;
    }
    return marks;
}

std::vector<State> queried_states(const FactorGraph& model, const tables::ReducedModel& reduced,
                                  std::span<const VariableId> query, std::span<const State> free_states) {
    std::vector<State> assignment(model.variable_count(), kSummedOut);
    for (const VariableId variable : query) {
        const VariableId free = reduced.free_variable(variable);
        assignment[variable] = reduced.states(variable)[free == kNoVariable ? 0 : free_states[free]];
    }
    return assignment;
}

Maximised::Maximised(const tables::ReducedModel& model, const Query& query) {
    if (query.task != Task::mmap) return;
    queried_ = free_among(model, query.variables);
    determined_ = with_functions_of(model, queried_);
}

std::optional<orders::EliminationOrder> Maximised::find_order(orders::InteractionGraph& graph,
                                                              const orders::OrderBudget& effort,
                                                              Budget& budget) const {
    graph.goes_last = determined_;
    auto order = orders::find_order(graph, effort, budget);
    if (determined_ == queried_) return order;
    // Many functions of a few queried variables are cheaper to sum out.
    graph.goes_last = queried_;
    auto plain = orders::find_order(graph, effort, budget);
    if (plain && (!order || plain->entries <= order->entries)) return plain;
    graph.goes_last = determined_;
    return order;
}

}  // namespace cavity::exact

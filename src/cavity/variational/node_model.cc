#include "cavity/variational/node_model.h"

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/limits.h"

namespace cavity::variational {

namespace {

/// The work of a table's maxima to all its variables.
double work_of_messages(const PotentialView& table) {
    const double entries = table.values.size();
    if (table.kind != PotentialKind::table)
        return table.arity() * (Costs::kSlot + Costs::kGateInput * entries);
    const bool is_unrolled = table.arity() == 2 && table.shape[0] == table.shape[1] && table.shape[0] <= 4;
    double work =
        table.arity() * ((is_unrolled ? Costs::kSquareSlot : Costs::kSlot) + Costs::kSlotEntry * entries);
    for (const State states : table.shape) work += Costs::kSlotRow * entries / states;
    return work;
}

}  // namespace

NodeModel::NodeModel(const FactorGraph& model, const Evidence& evidence, Reduction reduction,
                     const VariationalOptions& options, Budget& budget)
    : gates(model, evidence, reduction),
      tables(gates.rest(), evidence, reduction, tables::TableModel::Scopes::merged, options.memory_limit,
             budget),
      evidence(evidence) {
    options.check();
    gates.add_to(tables);
    unary = RaggedArray(graph.cardinalities(), 0);
    double message_entries = 0;
    for (FactorId factor = 0; factor < graph.factor_count(); ++factor) {
        const auto scope = graph.scope(factor);
        const auto values = graph.potential(factor).values;
        for (const VariableId variable : scope) message_entries += graph.cardinality(variable);
        if (scope.size() == 1) {
            std::ranges::transform(unary[scope[0]], values, unary[scope[0]].begin(), std::plus());
        } else {
            couplings.push_back(factor);
            const bool is_scattered = scope.back() - scope.front() > Costs::kScatteredVariables;
            sweep_work +=
                work_of_messages(graph.potential(factor)) * (is_scattered ? Costs::kScatteredPerNear : 1);
        }
    }
    sweep_work += Costs::kNodeState * unary.values.size();
    work_per_variable = (sweep_work + 1) / (graph.variable_count() + 1);
    require_memory(tables.bytes + (message_entries + 4.0 * unary.values.size()) * sizeof(double),
                   "a variational method", options.memory_limit);
    slots = Lists<Slot>::grouped(graph.variable_count(), [&](const auto& add) {
        for (const FactorId factor : couplings) {
            const auto scope = graph.scope(factor);
            const PotentialView table = graph.potential(factor);
            const uint32_t arity = scope.size(), first = graph.first_edge(factor);
            const bool is_square =
                table.kind == PotentialKind::table && arity == 2 && table.shape[0] == table.shape[1];
            for (uint32_t place = 0; place < arity; ++place) {
                add(scope[place], Slot{factor, place, arity, first + place, scope[place == 0 ? 1 : 0],
                                       is_square ? table.values.data() : nullptr});
            }
        }
    });
}

RaggedArray NodeModel::edge_rows() const {
    std::vector<State> lengths(graph.edge_count(), 0);
    for (const Slot& slot : slots.items)
        lengths[slot.edge] = graph.cardinality(graph.scope(slot.factor)[slot.place]);
    return {lengths, 0};
}

}  // namespace cavity::variational

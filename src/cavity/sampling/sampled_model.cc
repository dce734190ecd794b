#include "cavity/sampling/sampled_model.h"

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/limits.h"
#include "cavity/graph/domain_search.h"
#include "cavity/tables/decompose.h"

namespace cavity::sampling {

namespace {

/// Chains of small factors are rigid, which slows mixing, so a gate stays one table up to this size.
constexpr double kMostSampledGateEntries = 1024;
constexpr size_t kRetreatsPerVariable = 8, kFreeRetreats = 32;

}  // namespace

SampledModel::SampledModel(const FactorGraph& model, const Evidence& evidence, const SamplerOptions& options)
    : model(model),
      evidence((evidence.check(model), evidence)),
      options(options),
      decomposed(tables::decompose(model, evidence,
                                   options.task == Task::map ? Reduction::max : Reduction::sum,
                                   kMostSampledGateEntries)),
      reduced(decomposed ? *decomposed : model, evidence, {}),
      graph(orders::InteractionGraph::of_scopes(reduced.cardinalities, reduced.scopes)),
      first_state(tables::first_states(reduced.cardinalities)) {}

double SampledModel::bytes_left() const {
    return (options.memory_limit == 0 ? usable_memory() : options.memory_limit) - reduced.bytes() -
           graph.neighbours.bytes();
}

void SampledModel::require_bytes(double bytes, std::string_view what) const {
    require_memory(bytes + reduced.bytes() + graph.neighbours.bytes(), what, options.memory_limit);
}

RaggedArray SampledModel::expand(std::span<const double> by_state, double certain) const {
    std::vector<VariableId> all(model.variable_count());
    std::iota(all.begin(), all.end(), 0);
    return reduced.expand_rows(model, all, certain,
                               [&](VariableId free) { return &by_state[first_state[free]]; });
}

std::optional<std::vector<State>> SampledModel::find_possible(std::span<const State> preferred,
                                                              RandomStream& random, Budget& budget) const {
    const FactorGraph& whole = decomposed ? *decomposed : model;
    budget.spend(Costs::kSearchedEdge * whole.edge_count());
    graph::Domains domains(whole);
    domains.apply(evidence);
    if (!domains.propagate()) evidence.fail_as_impossible();
    std::vector<VariableId> originals(size());
    for (VariableId variable = 0; variable < whole.variable_count(); ++variable) {
        if (reduced.free_variable(variable) != kNoVariable)
            originals[reduced.free_variable(variable)] = variable;
    }
    // Neighbours follow each other, so that a conflict shows soon after its cause. The preferred go first.
    std::vector<VariableId> order = graph.breadth_first(size() == 0 ? 0 : random.below(size()), false);
    for (VariableId& variable : order) variable = originals[variable];
    std::ranges::stable_partition(order, [&](VariableId variable) { return variable < preferred.size(); });

    const size_t most_retreats = 1000 + kRetreatsPerVariable * size();
    size_t steps = 0, retreats = 0;
    const auto choose = [&](VariableId variable) -> std::optional<State> {
        if (++steps % 256 == 0 && !budget.spend(256 * Costs::kChoice)) return std::nullopt;
        const auto possible = domains.possible(variable);
        State state = variable < preferred.size() ? preferred[variable] : random.below(possible.size());
        while (possible[state] == 0) state = (state + 1) % possible.size();
        return state;
    };
    // The first retreats are free, so that even a tiny budget finds a start.
    const auto may_retreat = [&](VariableId) {
        const bool is_paid = budget.tick(domains.take_work());
        ++retreats;
        return retreats <= kFreeRetreats || (is_paid && retreats <= most_retreats);
    };
    if (!graph::search_domains(domains, order, evidence, choose, may_retreat)) return std::nullopt;

    std::vector<State> states(size());
    for (VariableId free = 0; free < size(); ++free) {
        const auto left = reduced.states(originals[free]);
        const auto possible = domains.possible(originals[free]);
        states[free] =
            std::ranges::find_if(left, [&](State state) { return possible[state] != 0; }) - left.begin();
    }
    return states;
}

}  // namespace cavity::sampling

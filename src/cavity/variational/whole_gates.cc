#include "cavity/variational/whole_gates.h"

#include <algorithm>
#include <map>

namespace cavity::variational {

namespace {

constexpr size_t kMostTabulatedArity = 10;

}  // namespace

WholeGates::WholeGates(const FactorGraph& model, const Evidence& evidence, Reduction reduction)
    : model_(model) {
    evidence.check(model);
    if (reduction != Reduction::max) return;
    // One that is seen to be off is a product over its inputs, and can be split after all.
    std::vector<bool> seen_off(model.variable_count());
    for (const auto& [variable, state] : evidence.observations) seen_off[variable] = state == 0;
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const auto scope = model.scope(factor);
        if (scope.size() > kMostTabulatedArity && model.potential(factor).kind == PotentialKind::noisy_or &&
            !seen_off[scope.back()])
            gates_.push_back(factor);
    }
    if (gates_.empty()) return;

    rest_.emplace().add_variables(model.cardinalities());
    std::vector<std::optional<PotentialId>> copies(model.potentials().size());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (std::ranges::binary_search(gates_, factor)) continue;
        std::optional<PotentialId>& copy = copies[model.potential_id(factor)];
        if (!copy) copy = rest_->add_potential(model.potential(factor));
        rest_->add_factor(model.scope(factor), *copy);
    }
}

void WholeGates::add_to(tables::TableModel& tables) const {
    FactorGraph& graph = tables.graph;
    for (const FactorId gate : gates_) {
        const auto scope = model_.scope(gate);
        const auto probabilities = model_.potential(gate).values;
        std::map<VariableId, double> free_inputs;
        double leak = probabilities.back();
        for (size_t i = 0; i + 1 < scope.size(); ++i) {
            const auto states = tables.states(scope[i]);
            if (states.size() == 2) free_inputs[tables.free_variable(scope[i])] = probabilities[i];
            if (states[0] == 1) leak += (1 - leak) * probabilities[i];
        }

        const VariableId output = graph.add_variable(2);
        if (const auto states = tables.states(scope.back()); states.size() == 2) {
            graph.add_table(std::array{tables.free_variable(scope.back()), output},
                            std::array{0.0, kLogZero, kLogZero, 0.0}, Scale::log);
        } else {
            std::array only{kLogZero, kLogZero};
            only[states[0]] = 0;
            graph.add_table(std::array{output}, only, Scale::log);
        }

        if (free_inputs.empty()) {
            graph.add_table(std::array{output}, std::array{std::log1p(-leak), std::log(leak)}, Scale::log);
            continue;
        }
        std::vector<VariableId> variables;
        std::vector<double> strengths;
        for (const auto& [variable, probability] : free_inputs) {
            variables.push_back(variable);
            strengths.push_back(probability);
        }
        variables.push_back(output);
        graph.add_factor(variables, Potential::noisy_or(std::move(strengths), leak));
    }
}

}  // namespace cavity::variational

#include "cavity/exact/quick_refusal.h"

#include <algorithm>

#include "cavity/tables/reduced_model.h"

namespace cavity::exact {

bool starts_too_wide(const FactorGraph& model, const Evidence& evidence, const orders::OrderBudget& effort,
                     Budget& budget) {
    constexpr size_t kFewestVariables = size_t{1} << 15;
    if (model.variable_count() < kFewestVariables) return false;
    const size_t window = model.variable_count() / 16;
    std::vector<bool> may_change(window);
    const auto mark = [&](VariableId variable) {
        if (variable < window) may_change[variable] = true;
    };
    for (const auto& observation : evidence.observations) mark(observation.variable);
    for (const auto& likelihood : evidence.likelihoods) mark(likelihood.variable);
    std::vector<FactorId> touching;
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const auto scope = model.scope(factor);
        if (std::ranges::none_of(scope, [&](VariableId variable) { return variable < window; })) continue;
        if (model.potential(factor).may_be_zero()) std::ranges::for_each(scope, mark);
        if (scope.size() > 1) touching.push_back(factor);
    }

    FactorGraph part;
    for (VariableId variable = 0; variable < window; ++variable)
        part.add_variable(model.cardinality(variable));
    std::vector<PotentialId> copies(model.potentials().size(), ~PotentialId{0});
    for (const FactorId factor : touching) {
        if (std::ranges::any_of(model.scope(factor),
                                [&](VariableId v) { return v >= window || may_change[v]; }))
            continue;
        PotentialId& copy = copies[model.potential_id(factor)];
        if (copy == ~PotentialId{0}) copy = part.add_potential(model.potential(factor));
        part.add_factor(model.scope(factor), copy);
    }
    const tables::ReducedModel reduced(part, {}, {});
    return orders::has_too_wide_part(
        orders::InteractionGraph::of_scopes(reduced.cardinalities, reduced.scopes), effort, budget);
}

}  // namespace cavity::exact

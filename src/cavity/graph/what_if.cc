#include "cavity/graph/what_if.h"

#include <map>

#include "cavity/base/fail.h"
#include "cavity/base/function_ref.h"

namespace cavity {

namespace {

/// `replace(copy, factor)` may add a factor in the place of the model's, and returns whether it did.
FactorGraph copy_with(const FactorGraph& model, FunctionRef<bool(FactorGraph&, FactorId)> replace) {
    FactorGraph copy = model.without_factors();
    std::vector<std::optional<PotentialId>> copied(model.potentials().size());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (!replace(copy, factor)) {
            std::optional<PotentialId>& potential = copied[model.potential_id(factor)];
            if (!potential) potential = copy.add_potential(model.potential(factor));
            copy.add_factor(model.scope(factor), *potential);
        }
        if (model.is_conditional(factor)) copy.mark_conditional(factor);
    }
    return copy;
}

/// Finds the conditional factors of some variables in one pass.
std::map<VariableId, FactorId> conditionals_of(const FactorGraph& model,
                                               std::span<const VariableId> children) {
    constexpr FactorId kNone = ~FactorId{0};
    std::map<VariableId, FactorId> factors;
    for (const VariableId child : children) {
        model.check_variable(child);
        if (!factors.emplace(child, kNone).second)
            fail("variable '{}' is set twice", model.variable_name(child));
    }
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const auto found =
            model.is_conditional(factor) ? factors.find(model.scope(factor).back()) : factors.end();
        if (found != factors.end() && std::exchange(found->second, factor) != kNone)
            fail("variable '{}' has more than one conditional distribution",
                 model.variable_name(found->first));
    }
    for (const auto& [child, factor] : factors) {
        if (factor == kNone)
            fail("variable '{}' has no conditional distribution, so the model does not say what causes it",
                 model.variable_name(child));
    }
    return factors;
}

}  // namespace

FactorId conditional_of(const FactorGraph& model, VariableId child) {
    return conditionals_of(model, {&child, 1}).at(child);
}

FactorGraph intervene(const FactorGraph& model, const Evidence& settings) {
    settings.check(model);
    std::vector<VariableId> children;
    std::map<VariableId, std::vector<double>> rows;
    for (const auto& [variable, state] : settings.observations) {
        children.push_back(variable);
        rows[variable].resize(model.cardinality(variable));
        rows[variable][state] = 1;
    }
    for (const auto& [variable, weights] : settings.likelihoods) {
        children.push_back(variable);
        rows[variable] = weights;
    }
    conditionals_of(model, children);
    return copy_with(model, [&](FactorGraph& copy, FactorId factor) {
        const auto row = model.is_conditional(factor) ? rows.find(model.scope(factor).back()) : rows.end();
        if (row != rows.end()) copy.add_conditional(row->first, {}, row->second);
        return row != rows.end();
    });
}

FactorGraph with_potential(const FactorGraph& model, FactorId factor, const PotentialView& potential) {
    if (factor >= model.factor_count())
        fail("there is no factor {}: the model has {}", factor, model.factor_count());
    return copy_with(model, [&](FactorGraph& copy, FactorId other) {
        if (other == factor) copy.add_factor(model.scope(factor), potential);
        return other == factor;
    });
}

FactorGraph with_conditional(const FactorGraph& model, VariableId child, std::span<const double> rows) {
    const FactorId factor = conditional_of(model, child);
    const auto family = model.scope(factor);
    return copy_with(model, [&](FactorGraph& copy, FactorId other) {
        if (other == factor) copy.add_conditional(child, family.first(family.size() - 1), rows);
        return other == factor;
    });
}

}  // namespace cavity

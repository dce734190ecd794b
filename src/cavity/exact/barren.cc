#include "cavity/exact/barren.h"

#include "cavity/graph/bayesian_network.h"

namespace cavity::exact {

std::vector<bool> find_barren(const FactorGraph& model, const Evidence& evidence,
                              std::span<const VariableId> needed) {
    std::vector<bool> stays(model.variable_count());
    for (const auto& observation : evidence.observations) stays[observation.variable] = true;
    for (const auto& likelihood : evidence.likelihoods) stays[likelihood.variable] = true;
    for (const VariableId variable : needed) stays[variable] = true;

    // Where one factor remains, the XOR of all that remain names it.
    struct Remaining {
        uint32_t count = 0;
        FactorId xored = 0;
    };
    std::vector<Remaining> remaining(model.variable_count());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        for (const VariableId variable : model.scope(factor)) {
            ++remaining[variable].count;
            remaining[variable].xored ^= factor;
        }
    }
    std::vector<VariableId> leaves;
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        if (remaining[variable].count == 1) leaves.push_back(variable);
    }
    std::vector<bool> barren(model.variable_count());
    for (size_t next = 0; next < leaves.size(); ++next) {
        const VariableId leaf = leaves[next];
        const FactorId factor = remaining[leaf].xored;
        if (stays[leaf] || remaining[leaf].count != 1 || model.scope(factor).back() != leaf) continue;
        const PotentialView potential = model.potential(factor);
        const bool is_gate = potential.kind == PotentialKind::noisy_or || potential.values.empty();
        if (!(model.is_conditional(factor) || is_gate) || !graph::is_normalised(potential)) continue;
        barren[leaf] = true;
        for (const VariableId variable : model.scope(factor)) {
            remaining[variable].xored ^= factor;
            if (--remaining[variable].count == 1) leaves.push_back(variable);
        }
    }
    return barren;
}

}  // namespace cavity::exact

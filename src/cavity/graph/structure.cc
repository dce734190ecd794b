#include "cavity/graph/structure.h"

#include <algorithm>
#include <numeric>

#include "cavity/graph/bayesian_network.h"

namespace cavity {

Structure::Structure(const FactorGraph& model)
    : variables(model.variable_count()),
      factors(model.factor_count()),
      edges(model.edge_count()),
      components(variables),
      is_bayesian_network(variables > 0 && !why_not_bayesian(model)) {
    for (const State states : model.cardinalities()) most_states = std::max<size_t>(most_states, states);
    for (PotentialId id = 0; id < model.potentials().size(); ++id) {
        const PotentialView potential = model.potentials()[id];
        if (potential.kind > PotentialKind::sparse) continue;
        table_entries += potential.values.size();
        zero_entries += std::ranges::count(potential.values, potential.scale == Scale::log ? kLogZero : 0);
    }

    std::vector<uint32_t> degrees(variables, 0);
    std::vector<VariableId> leaders(variables);
    std::iota(leaders.begin(), leaders.end(), 0);
    const auto leader_of = [&](VariableId variable) {
        while (leaders[variable] != variable) variable = leaders[variable] = leaders[leaders[variable]];
        return variable;
    };
    for (FactorId factor = 0; factor < factors; ++factor) {
        const auto scope = model.scope(factor);
        largest_arity = std::max(largest_arity, scope.size());
        for (const VariableId variable : scope) {
            largest_degree = std::max<size_t>(largest_degree, ++degrees[variable]);
            if (variable == scope[0]) continue;
            const VariableId a = leader_of(scope[0]);
            const VariableId b = leader_of(variable);
            leaders[std::max(a, b)] = std::min(a, b);
            a == b ? ++independent_cycles : --components;
        }
    }
}

}  // namespace cavity

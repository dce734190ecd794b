#include "cavity/graph/structure.h"

#include <algorithm>

#include "cavity/base/disjoint_sets.h"
#include "cavity/graph/bayesian_network.h"

namespace cavity {

using namespace graph;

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
        zero_entries += std::ranges::count(potential.values, zero_of(potential.scale));
    }

    std::vector<uint32_t> degrees(variables, 0);
    DisjointSets connected(variables);
    for (FactorId factor = 0; factor < factors; ++factor) {
        const auto scope = model.scope(factor);
        largest_arity = std::max(largest_arity, scope.size());
        for (const VariableId variable : scope) {
            largest_degree = std::max<size_t>(largest_degree, ++degrees[variable]);
            if (variable == scope[0]) continue;
            connected.find(scope[0]) == connected.find(variable) ? ++independent_cycles : --components;
            connected.join(scope[0], variable);
        }
    }
}

}  // namespace cavity

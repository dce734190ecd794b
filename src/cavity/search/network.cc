#include "cavity/search/network.h"

#include <algorithm>

#include "cavity/base/costs.h"

namespace cavity::search {

Network Network::of(const FactorGraph& graph) {
    Network network;
    std::vector<double> zeros;
    for (VariableId variable = 0; variable < graph.variable_count(); ++variable) {
        zeros.assign(graph.cardinality(variable), 0);
        network.add_variable(zeros);
    }
    for (FactorId factor = 0; factor < graph.factor_count(); ++factor) {
        const auto scope = graph.scope(factor);
        const auto entries = graph.potential(factor).values;
        if (scope.size() > 1) {
            network.add_table(scope, entries);
        } else {
            double* row = &network.rows.items[network.rows.starts[scope[0]]];
            std::transform(entries.begin(), entries.end(), row, row, std::plus());
        }
    }
    network.finish();
    return network;
}

VariableId Network::add_variable(std::span<const double> row) {
    rows.push_back(row);
    return size() - 1;
}

void Network::add_table(std::span<const VariableId> scope, std::span<const double> entries) {
    scopes.push_back(scope);
    tables.push_back(entries);
}

void Network::finish() {
    for (size_t table = 0; size() > Costs::kScatteredVariables && table < scopes.size(); ++table) {
        if (scopes[table].back() - scopes[table].front() > Costs::kScatteredVariables)
            slowness += (Costs::kScatteredPerNear - 1) / scopes.size();
    }
    slots = Lists<Slot, uint32_t>::grouped(size(), [&](const auto& add) {
        for (uint32_t table = 0; table < scopes.size(); ++table) {
            const auto scope = scopes[table];
            for (uint32_t place = scope.size(), stride = 1; place-- > 0; stride *= states(scope[place]))
                add(scope[place], Slot{table, place, stride});
        }
    });
}

double Network::value(std::span<const State> assignment) const {
    double sum = 0;
    for (VariableId variable = 0; variable < size(); ++variable) sum += rows[variable][assignment[variable]];
    for (size_t table = 0; table < scopes.size(); ++table) sum += tables[table][entry(table, assignment)];
    return sum;
}

}  // namespace cavity::search

#pragma once

#include "cavity/base/philox.h"
#include "cavity/graph/factor_graph.h"

namespace cavity::exact {

/// Adds a table whose logarithms are uniform in ±spread.
inline void add_random_table(FactorGraph& model, const std::vector<VariableId>& scope, RandomStream& random,
                             double spread = 1) {
    size_t size = 1;
    for (const VariableId variable : scope) size *= model.cardinality(variable);
    std::vector<double> entries(size);
    for (double& entry : entries) entry = std::exp(spread * (2 * random.uniform() - 1));
    model.add_table(scope, entries);
}

inline void add_grid(FactorGraph& model, size_t rows, size_t columns, State states, uint64_t seed,
                     double spread = 1) {
    RandomStream random(seed, 0);
    const VariableId first = model.add_variables(rows * columns, states);
    for (VariableId i = 0; i < rows * columns; ++i) {
        if (i % columns != 0) add_random_table(model, {first + i - 1, first + i}, random, spread);
        if (i >= columns)
            add_random_table(model, {static_cast<VariableId>(first + i - columns), first + i}, random,
                             spread);
    }
}

inline FactorGraph grid_model(size_t rows, size_t columns, State states, uint64_t seed, double spread = 1) {
    FactorGraph model;
    add_grid(model, rows, columns, states, seed, spread);
    return model;
}

inline void add_complete_graph(FactorGraph& model, VariableId variables) {
    RandomStream random(variables, 0);
    const VariableId first = model.add_variables(variables, 2);
    for (VariableId a = 0; a < variables; ++a) {
        for (VariableId b = 0; b < a; ++b) add_random_table(model, {first + a, first + b}, random);
    }
}

}  // namespace cavity::exact

#include "cavity/graph/adjacency.h"

#include "cavity/base/counting_sort.h"

namespace cavity {

Adjacency::Adjacency(const FactorGraph& model) : factors_(model.edge_count()) {
    const auto edges = [&](const auto& add) {
        for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
            for (const VariableId variable : model.scope(factor)) add(variable, factor);
        }
    };
    counting_sort(model.variable_count(), starts_, edges,
                  [&](size_t place, FactorId factor) { factors_[place] = factor; });
}

}  // namespace cavity

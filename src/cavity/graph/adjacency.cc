#include "cavity/graph/adjacency.h"

#include <numeric>

namespace cavity {

Adjacency::Adjacency(const FactorGraph& model)
    : starts_(model.variable_count() + 1, 0), factors_(model.edge_count()) {
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        for (const VariableId variable : model.scope(factor)) ++starts_[variable];
    }
    // The sums are the ends of the lists; filling from the back turns them into the starts.
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (FactorId factor = model.factor_count(); factor-- > 0;) {
        for (const VariableId variable : model.scope(factor)) factors_[--starts_[variable]] = factor;
    }
}

}  // namespace cavity

#include "cavity/graph/adjacency.h"

namespace cavity::graph {

Adjacency::Adjacency(const FactorGraph& model)
    : factors_(decltype(factors_)::grouped(model.variable_count(), [&](const auto& add) {
          for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
              for (const VariableId variable : model.scope(factor)) add(variable, factor);
          }
      })) {}

}  // namespace cavity::graph

#pragma once

#include "cavity/base/lists.h"
#include "cavity/graph/factor_graph.h"

namespace cavity::graph {

/// The factors of each variable, in ascending order.
class Adjacency {
  public:
    explicit Adjacency(const FactorGraph& model);

    std::span<const FactorId> factors(VariableId variable) const { return factors_[variable]; }

  private:
    Lists<FactorId, uint32_t> factors_;
};

}  // namespace cavity::graph

#pragma once

#include "cavity/graph/factor_graph.h"

namespace cavity {

/// The factors of each variable, in ascending order.
class Adjacency {
  public:
    explicit Adjacency(const FactorGraph& model);

    std::span<const FactorId> factors(VariableId variable) const {
        return {factors_.data() + starts_[variable], factors_.data() + starts_[variable + 1]};
    }

  private:
    Buffer<uint32_t> starts_;
    Buffer<FactorId> factors_;
};

}  // namespace cavity

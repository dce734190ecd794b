#pragma once

#include "cavity/graph/answer.h"
#include "cavity/loopy/catalog.h"

namespace cavity::loopy {

/// For each variable, the product of its factors that send no messages. The model must outlive this.
class Priors {
  public:
    Priors(const FactorGraph& model, const Catalog& catalog);

    /// The variable whose prior holds such a factor: its only one with several states.
    static VariableId variable_of(const FactorGraph& model, FactorId factor);

    /// The logarithm of the product of the factors that have no variable.
    double log_constant() const { return log_constant_; }
    /// Copies a prior to `row` on the scale that it is kept in, and returns that.
    Scale read(VariableId variable, std::span<double> row) const;

  private:
    static constexpr uint32_t kUniform = ~uint32_t{0}, kFirstProduct = uint32_t{1} << 31;

    void multiply(VariableId variable, const PotentialView& potential);

    const FactorGraph& model_;
    /// Most priors are one table, and this is its factor. The others are rows of `log_products_`.
    Buffer<uint32_t> sources_;
    RaggedArray log_products_;
    double log_constant_ = 0;
};

}  // namespace cavity::loopy

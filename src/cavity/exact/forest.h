#pragma once

#include <optional>

#include "cavity/base/progress.h"
#include "cavity/exact/exact_query.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"
#include "cavity/schedule/tree_order.h"

namespace cavity::exact {

/// Exact belief propagation on a factor graph without a cycle: one pass to the roots and one back (Pearl,
/// 1988).
///
/// It runs on float64 weights, and again on logarithms if one of them left that range. A maximum also needs
/// logarithms unless every factor is a small table of weights on one or two variables.
class Forest {
  public:
    /// Nothing if the model has a cycle. The model must outlive the forest.
    static std::optional<Forest> compile(const FactorGraph& model);

    /// The same order of passes for a model that differs in its potentials alone, and that must outlive the
    /// result. Throws `InputError`, naming the first difference, for any other model.
    Forest with_values(const FactorGraph& model) const;

    /// Any number of threads may call this at once.
    Answer answer(const Evidence& evidence, Task task, bool factor_beliefs = false,
                  const ProgressCallback& progress = {}) const;

  private:
    Forest(const FactorGraph& model, schedule::TreeOrder order) : model_(&model), order_(std::move(order)) {}

    const FactorGraph* model_;
    schedule::TreeOrder order_;
};

}  // namespace cavity::exact

#pragma once

#include "cavity/base/budget.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/factor_graph.h"
#include "cavity/survey/generalised/cover_problem.h"

namespace cavity::survey {

/// The model whose Z is the number of covers. Variable e is the symbol of edge e, and each node is a chain of
/// tables that ends in a variable for its outcome.
class CoverModel {
  public:
    /// `groups` names, for each end, those that must share its table.
    CoverModel(const CoverProblem& problem, std::span<const uint32_t> groups, Budget& budget);

    /// BP's messages from each table to its variables, by the model's edges, as weights. `sent` has a row for
    /// each end, with what its node sends. The nodes take turns to hear the other ends and revise their own.
    RaggedArray messages(const RaggedArray& sent, Budget& budget) const;

    FactorGraph model;

    std::vector<VariableId> outcomes;  ///< By node.
    std::vector<FactorId> table_of;    ///< By end.

  private:
    class Builder;

    std::vector<FactorId> first_tables_{0};  ///< By node.
    std::vector<uint32_t> model_edges_;      ///< By end.
};

}  // namespace cavity::survey

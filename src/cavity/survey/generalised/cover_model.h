#pragma once

#include "cavity/base/budget.h"
#include "cavity/graph/factor_graph.h"
#include "cavity/survey/generalised/cover_problem.h"

namespace cavity::survey {

/// The model whose Z is the number of covers, but for the *plain* edges, which are left out. An edge is a
/// variable, and a node is a chain of tables that ends in a variable for its outcome. If the node has plain
/// edges too, the chain begins at an *entry*: the state of the automaton once it has read those.
class CoverModel {
  public:
    /// `groups` names, for each end, those that must share its table.
    CoverModel(const CoverProblem& problem, const std::vector<bool>& is_plain,
               std::span<const uint32_t> groups, Budget& budget);

    FactorGraph model;
    /// By edge, and by node; `kNoVariable` where the model has none.
    std::vector<VariableId> symbols, entries, outcomes;

  private:
    class Builder;
};

}  // namespace cavity::survey

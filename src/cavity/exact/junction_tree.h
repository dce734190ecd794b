#pragma once

#include <memory>

#include "cavity/exact/exact_query.h"
#include "cavity/graph/case_answers.h"

namespace cavity {

class CasePlan;

/// One plan that answers many cases exactly, with a case in each vector lane.
class JunctionTree {
  public:
    /// Cases will observe some of `columns`, on top of the `shared` evidence. Of the query, only the task and
    /// the variables may be set. The model must outlive the tree. Throws `LimitError` if one case passes the
    /// limits.
    JunctionTree(const FactorGraph& model, std::vector<VariableId> columns, const Query& query = {},
                 const Evidence& shared = {}, const ExactOptions& options = {});

    /// Of one case.
    const ExactCost& cost() const;

    struct Clique {
        std::vector<VariableId> variables;  ///< Ascending.
        std::optional<size_t> parent;       ///< Comes later in the list.
    };
    /// Without the variables that the shared evidence and the hard zeros fix, those that the query does not
    /// need, and the auxiliary ones of structured factors.
    std::vector<Clique> cliques() const;

    /// `states` has `rows` rows, with a state or `kUnobserved` for each column. An answer depends on neither
    /// the other rows nor the threads. Any number of threads may call this at once.
    CaseAnswers query_batch(std::span<const int32_t> states, size_t rows, size_t threads = 0,
                            const ProgressCallback& progress = {}) const;

  private:
    std::shared_ptr<const CasePlan> plan_;
};

}  // namespace cavity

#pragma once

#include <memory>

#include "cavity/exact/exact_query.h"
#include "cavity/graph/case_answers.h"

namespace cavity {

namespace exact {
class CasePlan;
}  // namespace exact

/// One plan that answers many cases exactly, with a case in each vector lane.
class JunctionTree {
  public:
    /// Cases will observe some of `columns`, on top of the `shared` evidence. The query may set the task,
    /// the variables and `factor_beliefs`, which `expected_counts` needs. The model must outlive the tree.
    /// Throws `LimitError` if one case passes the limits.
    JunctionTree(const FactorGraph& model, std::vector<VariableId> columns, const Query& query = {},
                 const Evidence& shared = {}, const ExactOptions& options = {});

    /// A tree for the same columns, query, evidence and options on a model that differs in its potentials
    /// alone. It answers exactly as one compiled for that model would, and needs neither this tree nor the
    /// old model.
    ///
    /// The elimination order and the cliques are kept, unless the new values change what could be left out of
    /// them: states that zeros rule out, variables that a table ignores, and conditionals that sum to 1. So
    /// this can throw all that the constructor does. It throws `InputError`, naming the first difference, if
    /// the variables, their states, the names or the scopes differ.
    JunctionTree with_values(const FactorGraph& model, const ProgressCallback& progress = {}) const;

    /// What one case costs.
    const ExactCost& cost() const;

    struct Clique {
        std::vector<VariableId> variables;  ///< Ascending.
        std::optional<size_t> parent;       ///< Comes later in the list.
    };
    /// The cliques leave out the variables that the shared evidence and the hard zeros fix, those that the
    /// query does not need, and the auxiliary ones of structured factors.
    std::vector<Clique> cliques() const;

    /// `states` has `rows` rows, with a state or `kUnobserved` for each column. An answer depends on neither
    /// the other rows nor the threads. Any number of threads may call this at once.
    CaseAnswers query_batch(std::span<const int32_t> states, size_t rows, size_t threads = 0,
                            const ProgressCallback& progress = {}) const;

    /// Sums every factor's belief over the rows, each of which has one of `weights`, or 1 if there are none.
    /// An observed variable has all its belief on the observed state. The sums do not depend on the threads.
    /// A term below about 1e-170 times the largest weight may be lost to underflow.
    ///
    /// Throws `InputError` for a weight that is negative or not finite, or if the query did not ask for
    /// `factor_beliefs`.
    ExpectedCounts expected_counts(std::span<const int32_t> states, size_t rows,
                                   std::span<const double> weights = {}, size_t threads = 0,
                                   const ProgressCallback& progress = {}) const;

  private:
    explicit JunctionTree(std::shared_ptr<const exact::CasePlan> plan) : plan_(std::move(plan)) {}

    std::shared_ptr<const exact::CasePlan> plan_;
};

}  // namespace cavity

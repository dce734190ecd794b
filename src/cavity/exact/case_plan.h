#pragma once

#include "cavity/base/mutex.h"
#include "cavity/exact/exact_plan.h"
#include "cavity/graph/case_answers.h"
#include "cavity/junction/clique_tables.h"

namespace cavity::exact {

/// All that the threads of a `JunctionTree` share. Every choice here depends on the plan and on one row at
/// most.
class CasePlan {
  public:
    /// `earlier` is as for `ExactPlan`.
    CasePlan(const FactorGraph& model, std::vector<VariableId> observable, Query asked, Evidence shared,
             ExactOptions limits, Budget& budget, const ExactPlan* earlier = nullptr);

    /// How many threads can each hold messages and `more_bytes` at once; 0 if none can.
    size_t threads_that_fit(double more_bytes = 0) const;
    /// The tables are made on first use.
    const junction::CliqueTables& tables(Scale scale, Budget& budget) const;
    /// Whether a row's evidence shrinks the tree so much that a plan made for that row alone is quicker.
    bool deserves_own_plan(std::span<const int32_t> row) const;

    std::vector<VariableId> columns;
    Query query;
    Evidence evidence;
    ExactOptions options;
    ExactPlan plan;
    size_t lanes;  ///< Cases in one propagation.
    /// For each column, what `kUnobserved` and then each of its states is to a propagation.
    Lists<double> lane_states;
    Lazy<double> log_z;  ///< ln Z with the shared evidence alone.

  private:
    double bytes_per_thread() const;
    void list_costly_cliques();

    std::array<Lazy<junction::CliqueTables>, 2> tables_;

    double planning_work_;
    std::vector<double> costly_work_;  ///< The work at each clique that has much of it.
    Lists<uint32_t> costly_columns_;   ///< The columns that observe variables of each such clique.
};

}  // namespace cavity::exact

#pragma once

#include "cavity/base/mutex.h"
#include "cavity/exact/exact_plan.h"
#include "cavity/graph/case_answers.h"
#include "cavity/junction/clique_tables.h"

namespace cavity {

/// All that the threads of a `JunctionTree` share. Every choice here depends on the plan and on one row at
/// most.
class CasePlan {
  public:
    CasePlan(const FactorGraph& model, std::vector<VariableId> observable, Query asked, Evidence shared,
             ExactOptions limits, WorkMeter& meter);

    /// How many threads can hold messages at once; 0 if none can.
    size_t threads_that_fit() const;
    /// Made on first use.
    const CliqueTables& tables(Scale scale, WorkMeter& meter) const;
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

  private:
    double bytes_per_thread() const;
    void list_costly_cliques();

    std::array<Lazy<CliqueTables>, 2> tables_;

    double planning_work_;
    std::vector<double> costly_work_;  ///< Of the cliques that hold most of the work,
    Lists<uint32_t> costly_columns_;   ///< and the columns of their variables.
};

}  // namespace cavity

#pragma once

#include "cavity/exact/case_plan.h"
#include "cavity/junction/propagation.h"

namespace cavity::exact {

/// The weighted sums of the factor beliefs of some rows.
struct BeliefSums {
    /// Adds `weight` times a factor's belief, unless the factor is too large to have a row.
    void add(FactorId factor, std::span<const double> belief, double weight = 1);
    double weight_of(size_t row) const { return (weights.empty() ? 1 : weights[row]) / unit; }

    std::span<const double> weights;
    /// The sums are in this unit: the power of two that brings the largest weight of the batch into [1, 2).
    double unit;
    RaggedArray sums;
};

/// One thread's messages, which answer a group of rows at a time.
class CaseLanes {
  public:
    /// With `beliefs`, the answers must be those of `Task::log_z`.
    CaseLanes(const CasePlan& shared, const Cases& cases, CaseAnswers& answers, BeliefSums* beliefs,
              size_t threads, Budget& budget);

    /// Takes a row for each lane, or fewer.
    void answer(std::span<const size_t> rows);
    /// Adds the beliefs of all the groups to the sums. It is called once, after the last group.
    void finish();

  private:
    void observe();
    double log_value(size_t lane) const;
    void write_marginals();
    void write_assignments();
    void add_beliefs();

    const CasePlan& shared_;
    const ExactPlan& plan_;
    const Cases& cases_;
    CaseAnswers& answers_;
    BeliefSums* beliefs_;
    double total_weight_ = 0;  ///< The weight of the rows whose beliefs are in the messages' regions.
    Budget& budget_;
    junction::Propagation messages_;
    std::span<const size_t> rows_;
    /// Lanes that still need an answer, and those that this pass gives one.
    std::vector<size_t> waiting_, ready_;
};

}  // namespace cavity::exact

#pragma once

#include <memory>

#include "cavity/exact/exact_plan.h"
#include "cavity/marginal_map/problem.h"

namespace cavity::marginal_map {

/// The evidence, with each variable that is not `kSummedOut` observed at its state.
Evidence with_observed(Evidence evidence, std::span<const State> assignment);

/// Sums out all but the query at one assignment after another, on a junction tree that they share where they
/// can.
class ExactValues {
  public:
    /// The model and the evidence must outlive it.
    ExactValues(const FactorGraph& model, const Evidence& evidence, const SearchOptions& options)
        : model_(model), evidence_(evidence), options_(options) {}

    /// The logarithm of the sum, which may be -infinity. Nothing if it is beyond the memory or the budget.
    std::optional<double> log_value(std::span<const State> assignment, Budget& budget);

  private:
    const FactorGraph& model_;
    const Evidence& evidence_;
    const SearchOptions& options_;
    Query query_{.task = Task::log_z};
    std::unique_ptr<exact::ExactPlan> last_plan_;  ///< Only its tree is read again.
};

}  // namespace cavity::marginal_map

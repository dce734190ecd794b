#pragma once

#include "cavity/factors/single_factor.h"
#include "cavity/graph/adjacency.h"
#include "cavity/loopy/messages.h"

namespace cavity::loopy {

/// Turns max-product messages into whole assignments, and keeps the best.
///
/// Taking each variable's likeliest state would break ties inconsistently, and hard constraints with them.
/// Instead each factor in turn takes its best states given those already fixed, and each but the first of a
/// component shares a variable with an earlier one.
/// Zeros are propagated after each choice, with a bounded amount of backtracking.
class AssignmentSearch {
  public:
    AssignmentSearch(const LoopyPlan& plan, const Evidence& evidence, const graph::Domains& domains,
                     const ProgressCallback& progress);

    /// Reads one assignment off the messages. Throws `ImpossibleEvidence` if the search proves that none has
    /// weight.
    /// With `polish`, single variables are then changed for as long as that improves it.
    void consider(Messages& messages, bool polish);

    const std::vector<State>& best() const { return best_; }
    double log_value() const { return log_value_; }

  private:
    struct Choice {
        size_t position;  ///< The place of the choice in `order_`.
        size_t mark;
        Evidence::Observation first;
        bool is_whole_factor;  ///< Otherwise only `first` was chosen.
    };

    void order_factors(bool follows_model);
    void propose(FactorId factor, Messages& messages, const graph::Domains& domains);
    bool backtrack(std::vector<Choice>& choices, graph::Domains& domains, size_t& position);
    std::vector<State> decode(Messages& messages);
    void improve(std::vector<State>& x);
    void report(size_t step);

    const LoopyPlan& plan_;
    const FactorGraph& model_;
    const Evidence& evidence_;
    ProgressReporter progress_;
    graph::Adjacency adjacency_;
    Buffer<FactorId> order_;
    factors::SingleFactor kernel_;
    std::vector<State> proposal_;
    size_t retreats_left_ = 0;
    std::vector<State> best_;
    double log_value_ = kLogZero;
};

}  // namespace cavity::loopy

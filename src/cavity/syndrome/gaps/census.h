#pragma once

#include "cavity/syndrome/gaps/contest.h"
#include "cavity/syndrome/gaps/cycle_search.h"

namespace cavity::syndrome {

/// Sums the odds of the rival classes over the cycles near a correction.
///
/// A logical cycle of cost c adds the odds exp(-c) / (1 + t) to its class. Here t sums exp(-cost) over the
/// *detours* of the variables that it takes out: the cycles through them that stay in the class.
class CycleCensus {
  public:
    /// The graph must outlive the census.
    CycleCensus(const SearchGraph& graph, std::span<const float> weights, double effort);

    /// Moves the leader to any lighter correction that it finds, and enters the best of each rival class.
    /// `weights` are the contest's own.
    void take(Contest& contest, std::span<const float> weights, Poll poll);
    /// For a rival that was found by other means: how much more its local variants add to its odds than the
    /// leader's do, in nats.
    double excess_entropy(const Contest& contest, const Support& rival, std::span<const float> weights,
                          Poll poll);

  private:
    using Cycle = CycleSearch::Cycle;

    void enter(const Cycle& cycle, Contest& contest, std::span<const float> weights);
    /// The log of the odds of the variants of `own`, where it differs from `other`.
    double entropy_of(const Support& own, const Support& other, const Contest& contest,
                      std::span<const float> weights, Poll poll);
    void share_out_detours();
    void sum_rivals(Contest& contest, std::span<const float> weights);

    double stretch_;  ///< The factor on its steps. Effort is better spent on Relay-BP, so it is its root.
    double least_steps_;
    CycleSearch search_;
    Referee referee_;
    Support centre_;  ///< The correction that was searched around.
    Support solution_;
    std::vector<float> detours_;  ///< For each variable of the centre, its share of their odds.
    std::vector<Cycle> logical_cycles_;
};

}  // namespace cavity::syndrome

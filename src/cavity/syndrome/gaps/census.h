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

  private:
    using Cycle = CycleSearch::Cycle;

    void enter(const Cycle& cycle, Contest& contest, std::span<const float> weights);
    void share_out_detours();
    void sum_rivals(Contest& contest, std::span<const float> weights);

    double effort_;
    CycleSearch search_;
    Referee referee_;
    Support centre_;  ///< The correction that was searched around.
    Support solution_;
    std::vector<float> detours_;  ///< For each variable of the centre, its share of their odds.
    std::vector<Cycle> logical_cycles_;
};

}  // namespace cavity::syndrome

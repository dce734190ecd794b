#pragma once

// BP's beliefs are biased by a circuit's short cycles, and the likeliest correction leaves out every error
// that a lighter one can stand for. A fit to either is off. So a shot's posterior is sampled, by a
// Metropolis-Hastings walk among its corrections. A step picks one of the correction's variables and a short
// cycle through it, and offers to flip the cycle.

#include "cavity/syndrome/learning/short_cycles.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// What the walks of all threads share under one set of priors.
struct WalkPlan {
    /// The cycles must outlive the plan.
    WalkPlan(const Lists<CycleRest>& short_cycles, std::span<const double> priors);

    const Lists<CycleRest>& cycles;
    /// The columns that are likelier than not. They are turned round, to stand for their absence.
    Support turned;
    std::vector<double> odds;
};

/// One thread's walks.
class PosteriorWalk {
  public:
    /// A whole walk adds this much to the count of a variable that is in the correction throughout.
    static constexpr int64_t kWholeCount = 1 << 24;

    explicit PosteriorWalk(const WalkPlan& plan);

    /// Moves a correction, which ascends, and adds to each variable's count the share of the steps that it
    /// was in it. For a turned column that is the share that it was not.
    void walk(Support& correction, uint64_t steps, uint64_t seed, std::span<int64_t> counts);

  private:
    static constexpr uint32_t kOff = ~uint32_t{0};

    void flip(uint32_t variable, int64_t time_left, std::span<int64_t> counts);

    const WalkPlan& plan_;
    Support on_;
    Support places_;  ///< For each variable, its place in `on_`, or `kOff`.
};

}  // namespace cavity::syndrome

#pragma once

#include "cavity/base/budget.h"
#include "cavity/base/options.h"
#include "cavity/exact/exact_query.h"
#include "cavity/graph/evidence.h"
#include "cavity/loopy/bp_options.h"
#include "cavity/regions/region_options.h"

namespace cavity {

struct InferOptions : BpOptions, RegionOptions {
    /// What `Method::automatic` allows an exact answer where no time limit is given, by its operation count.
    static constexpr double kDefaultExactSeconds = 60;
    /// The counted work that an approximation may take where no limit is given.
    static constexpr double kDefaultWorkSeconds = 10;
    /// A sampler then ends sooner, once no standard error is above this.
    static constexpr double kDefaultPrecision = 1e-3;

    Task task = Task::marginals;
    Method method = Method::automatic;
    std::optional<ByteCount> memory_limit;
    std::optional<double> work_limit;
    size_t best = 0;
    size_t samples = 0;
    uint64_t seed = 0;
    /// The variables whose marginals are wanted; if empty, those of `joint` or else all.
    std::vector<VariableId> query;
    /// The variables whose joint marginal is wanted.
    std::vector<VariableId> joint;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("task", task, "What to compute");
        visit("method", method,
              "How to compute it; auto is exact where that fits the limits, and otherwise the best "
              "approximation");
        visit("memory_limit", memory_limit,
              "Most memory for tables, such as 4G (default: half of all for auto, all for exact)");
        visit("work_limit", work_limit,
              "Like the time limit, but in seconds of counted work, so that results repeat");
        visit("best", best, "With the task map, list this many of the likeliest assignments");
        visit("samples", samples, "Draw this many exact samples from the posterior");
        visit("seed", seed, "Seed of the samples and of the search for an elimination order");
        BpOptions::describe(visit);
        RegionOptions::describe(visit);
    }
    void check() const;

    Query as_query() const { return {task, query, joint, best, samples, factor_beliefs}; }
    /// The limits within which the method is exact.
    ExactOptions exact_options() const;
    /// Whether the user has said how long to go on.
    bool has_limit() const { return time_limit || work_limit; }
    /// Whether an exact answer may trade time for memory. That needs some limit on time, as `automatic` has.
    bool conditions() const { return as_query().is_plain() && (method == Method::automatic || has_limit()); }
    /// What an approximate method may spend, from now on.
    Budget budget() const { return {time_limit, work_limit.value_or(kDefaultWorkSeconds), progress}; }
};

/// Answers one query. `Answer::exact` and `Answer::converged` say how far the result can be trusted.
Answer infer(const FactorGraph& model, const Evidence& evidence = {}, const InferOptions& options = {});

/// What `Method::automatic` would run where `forecast_exact` finds an obstacle: `exact`, by islands or
/// conditioning; `bp`; or `automatic` where it would try several approximations and keep the best.
Method forecast_beyond_one_tree(const FactorGraph& model, const Evidence& evidence,
                                const InferOptions& options);

}  // namespace cavity

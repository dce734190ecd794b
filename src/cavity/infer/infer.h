#pragma once

#include "cavity/base/budget.h"
#include "cavity/base/options.h"
#include "cavity/exact/exact_query.h"
#include "cavity/graph/evidence.h"
#include "cavity/loopy/bp_options.h"
#include "cavity/regions/region_options.h"

namespace cavity {

struct InferOptions : BpOptions, RegionOptions {
    /// Without a limit, `Method::automatic` is exact if the operation count forecasts at most this long.
    static constexpr double kDefaultExactSeconds = 60;
    /// Without a limit, an approximation may take this many seconds of counted work.
    static constexpr double kDefaultWorkSeconds = 10;
    /// Without a limit, a sampler also stops once no standard error is above this.
    static constexpr double kDefaultPrecision = 1e-3;

    Task task = Task::marginals;
    Method method = Method::automatic;
    std::optional<ByteCount> memory_limit;
    std::optional<double> work_limit;
    size_t best = 0;
    size_t samples = 0;
    uint64_t seed = 0;
    /// The variables whose marginals are wanted; if empty, those of `joint` or else all. With `Task::mmap`,
    /// the variables to maximise over. All the others are summed out.
    std::vector<VariableId> query;
    /// The variables whose joint marginal is wanted.
    std::vector<VariableId> joint;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("task", task,
              "What to compute; mmap is the likeliest assignment of the query, with the rest summed out");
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
    /// The limits and settings that exact inference gets from these options.
    ExactOptions exact_options() const;
    /// Whether the user has said how long to go on.
    bool has_limit() const { return time_limit || work_limit; }
    /// Whether exact inference may condition on variables to save memory. That takes longer, so it needs a
    /// limit on time, which `automatic` has by default.
    bool conditions() const { return as_query().is_plain() && (method == Method::automatic || has_limit()); }
    /// The budget of an approximate method. Its clock starts at this call.
    Budget budget() const { return {time_limit, work_limit.value_or(kDefaultWorkSeconds), progress}; }
};

/// Answers one query. `Answer::exact` and `Answer::converged` say how far the result can be trusted.
Answer infer(const FactorGraph& model, const Evidence& evidence = {}, const InferOptions& options = {});

/// Says what `Method::automatic` would run on a model that `forecast_exact` refuses. It returns `exact` if
/// checkpoints or conditioning make the model fit, `bp`, or `automatic` if several approximations would be
/// tried and the best kept. For `Task::map` and `Task::mmap`, `search` takes the place of those two.
Method forecast_beyond_one_tree(const FactorGraph& model, const Evidence& evidence,
                                const InferOptions& options);

}  // namespace cavity

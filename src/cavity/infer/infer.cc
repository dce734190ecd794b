#include "cavity/infer/infer.h"

#include "cavity/base/fail.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/exact/forest.h"
#include "cavity/infer/belief_propagation.h"

namespace cavity {

namespace {

/// The share of a time limit that is kept for BP, in case an exact answer is slower than its count foretold.
constexpr double kTimeKeptForBp = 0.1;

Answer choose_and_run(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                      const Stopwatch& stopwatch) {
    const bool needs_cliques = !options.joint.empty() || options.best != 0 || options.samples != 0;
    if (needs_cliques && options.method != Method::automatic && options.method != Method::exact) {
        fail("joint marginals, best assignments and samples need the method 'exact' or 'auto', not '{}'",
             name_of(options.method));
    }
    if (options.method == Method::bp) return BeliefPropagation(model, options.task, options).run(evidence);
    Budget budget = options.budget();
    if (options.method == Method::gbp) return generalised_bp(model, evidence, options.gbp_options(), budget);
    if (options.method == Method::mean_field)
        return mean_field(model, evidence, options.variational_options(), budget);
    if (options.method == Method::trw)
        return (options.task == Task::map ? dual_map : tree_reweighted)(
            model, evidence, options.variational_options(), budget);
    if (const auto forest = needs_cliques ? std::nullopt : Forest::compile(model)) {
        Answer answer = forest->answer(evidence, options.task, options.factor_beliefs, options.progress);
        answer.method = Method::exact;
        return answer;
    }
    ExactOptions limits = options.exact_options();
    if (options.method == Method::exact || needs_cliques)
        return exact_answer(model, evidence, options.as_query(), limits);

    std::string obstacle;
    try {
        if (limits.time_limit) *limits.time_limit *= 1 - kTimeKeptForBp;
        return exact_answer(model, evidence, options.as_query(), limits);
    } catch (const LimitError& error) {
        obstacle = error.what();
    }
    BpOptions remaining = options;
    if (options.time_limit) {
        remaining.time_limit =
            std::max(*options.time_limit - stopwatch.seconds(), kTimeKeptForBp * *options.time_limit);
    }
    Answer answer = BeliefPropagation(model, options.task, remaining).run(evidence);
    answer.why_not_exact = std::move(obstacle);
    return answer;
}

}  // namespace

void InferOptions::check() const {
    BpOptions::check();
    RegionOptions::check();
    if (!regions.empty() && method != Method::gbp)
        fail("regions need the method 'gbp', not '{}'", name_of(method));
}

ExactOptions InferOptions::exact_options() const {
    ExactOptions limits{memory_limit.value_or(ByteCount()).bytes,
                        time_limit,
                        time_limit,
                        method == Method::automatic,
                        seed,
                        threads,
                        progress};
    if (method != Method::automatic) return limits;
    if (!memory_limit) limits.memory_limit = usable_memory() / 2;
    if (!time_limit) limits.work_limit = kDefaultExactSeconds;
    return limits;
}

Answer infer(const FactorGraph& model, const Evidence& evidence, const InferOptions& options) {
    const Stopwatch stopwatch;
    options.check();

    options.as_query().check(model);
    Answer answer = choose_and_run(model, evidence, options, stopwatch);
    answer.seconds = stopwatch.seconds();
    return answer;
}

}  // namespace cavity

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
    if (options.method == Method::bp) {
        if (needs_cliques)
            fail("joint marginals, best assignments and samples need the method 'exact' or 'auto', not 'bp'");
        return BeliefPropagation(model, options.task, options).run(evidence);
    }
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

#include "cavity/infer/infer.h"

#include "cavity/base/fail.h"
#include "cavity/exact/conditioning.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/exact/forest.h"
#include "cavity/graph/bayesian_network.h"
#include "cavity/infer/anytime.h"
#include "cavity/infer/budgeted_bp.h"
#include "cavity/infer/likeliest.h"
#include "cavity/infer/marginal_map.h"
#include "cavity/sampling/gibbs.h"
#include "cavity/sampling/importance.h"

namespace cavity {

using namespace inference;

namespace {

/// The share of a time limit that is kept for an approximation, in case an exact answer is slower than
/// foretold.
constexpr double kTimeKeptFromExact = 0.1;
/// The share that is kept for ending the last step and gathering the results.
constexpr double kTimeKeptForResults = 0.01;

/// Nothing if the model has a cycle, or the method or the query is not one for two passes.
std::optional<Answer> answer_on_a_forest(const FactorGraph& model, const Evidence& evidence,
                                         const InferOptions& options) {
    const bool wants_exact = options.method == Method::automatic || options.method == Method::exact;
    if (wants_exact ? options.as_query().needs_cliques() : options.method != Method::bp) return std::nullopt;
    const auto forest = exact::Forest::compile(model);
    if (!forest) return std::nullopt;
    Answer answer = forest->answer(evidence, options.task, options.factor_beliefs, options.progress);
    if (wants_exact) answer.method = Method::exact;
    return answer;
}

/// `found_so_far` receives an assignment that a search finds on the way, but cannot prove.
Answer answer_exactly(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                      Budget& budget, std::optional<Answer>& found_so_far) {
    const Query query = options.as_query();
    ExactOptions limits = options.exact_options();
    Shortcut shortcut;
    if (options.method == Method::automatic && options.task == Task::map)
        shortcut = [&](double seconds) {
            found_so_far = likeliest_in_brief(model, evidence, options, seconds, budget);
            return found_so_far && found_so_far->exact ? found_so_far : std::nullopt;
        };
    if (options.conditions()) return conditioned_answer(model, evidence, query, limits, budget, shortcut);
    if (budget.timed()) limits.time_limit = budget.seconds_left();
    return exact_answer(model, evidence, query, limits);
}

Answer answer_exactly_if_possible(const FactorGraph& model, const Evidence& evidence,
                                  const InferOptions& options, Budget& budget) {
    // Without a limit from the user, an exact answer is worth a longer wait than an approximate one.
    Budget unasked(std::nullopt, InferOptions::kDefaultExactSeconds, options.progress);
    const bool falls_back = options.method == Method::automatic && !options.as_query().needs_cliques();
    Budget for_exact(options.has_limit() ? budget : unasked,
                     falls_back && budget.timed() ? 1 - kTimeKeptFromExact : 1);
    std::string obstacle;
    std::optional<Answer> found_so_far;
    try {
        Answer answer = answer_exactly(model, evidence, options, for_exact, found_so_far);
        if (!answer.exact && !falls_back) throw LimitError(answer.why_not_exact);
        return answer;
    } catch (const LimitError& error) {
        if (!falls_back) throw;
        obstacle = error.what();
    }
    Answer answer = (options.task == Task::map ? likeliest : estimate)(model, evidence, options, budget);
    if (found_so_far && !answer.proved_optimal && found_so_far->log_value > answer.log_value)
        answer = *std::move(found_so_far);
    if (!answer.exact && !answer.proved_optimal) answer.why_not_exact = std::move(obstacle);
    return answer;
}

Answer choose_and_run(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                      Budget& budget) {
    if (options.task == Task::mmap)
        return answer_marginal_map(model, evidence, options, budget, choose_and_run);
    if (auto answer = answer_on_a_forest(model, evidence, options)) return *std::move(answer);
    switch (options.method) {
        case Method::automatic:
        case Method::exact:
            break;
        case Method::search:
            return likeliest(model, evidence, options, budget);
        case Method::bp:
            return budgeted_bp(model, evidence, options, budget);
        case Method::gbp:
            return regions::generalised_bp(model, evidence, gbp_options(options), budget);
        case Method::trw:
            if (options.task == Task::map) return likeliest_by_trw(model, evidence, options, budget);
            return variational::tree_reweighted(model, evidence, variational_options(options), budget);
        case Method::mean_field:
            return variational::mean_field(model, evidence, variational_options(options), budget);
        case Method::importance:
            return sampling::importance_sampling(model, evidence, sampler_options(options), budget);
        case Method::gibbs:
            return sampling::gibbs_sampling(model, evidence, sampler_options(options), budget);
    }
    return answer_exactly_if_possible(model, evidence, options, budget);
}

}  // namespace

void InferOptions::check() const {
    BpOptions::check();
    RegionOptions::check();
    if (work_limit && !(*work_limit > 0 && *work_limit < HUGE_VAL))
        fail("the work limit must be positive and finite, but got {}", *work_limit);
    if (work_limit && time_limit) fail("give a time limit or a work limit, but not both");
    if (as_query().needs_cliques() && method != Method::automatic && method != Method::exact) {
        fail("joint marginals, best assignments and samples need the method 'exact' or 'auto', not '{}'",
             name_of(method));
    }
    const bool has_factor_beliefs = method == Method::automatic || method == Method::exact ||
                                    method == Method::bp || method == Method::gbp;
    if (factor_beliefs && !has_factor_beliefs)
        fail("the method '{}' gives no factor beliefs; use 'exact', 'bp' or 'gbp'", name_of(method));
    if (task == Task::mmap && method != Method::automatic && method != Method::exact &&
        method != Method::search)
        fail("the task 'mmap' needs the method 'auto', 'exact' or 'search', not '{}'", name_of(method));
    if (method == Method::search && task != Task::map && task != Task::mmap)
        fail("the method 'search' is for the tasks 'map' and 'mmap', not '{}'", name_of(task));
    if (!regions.empty() && method != Method::gbp)
        fail("regions need the method 'gbp', not '{}'", name_of(method));
}

ExactOptions InferOptions::exact_options() const {
    ExactOptions limits{memory_limit.value_or(ByteCount()).bytes,
                        time_limit ? time_limit : work_limit,
                        time_limit,
                        method == Method::automatic,
                        seed,
                        threads,
                        progress};
    if (method != Method::automatic) return limits;
    if (!memory_limit) limits.memory_limit = usable_memory() / 2;
    if (!has_limit()) limits.work_limit = kDefaultExactSeconds;
    return limits;
}

Method forecast_beyond_one_tree(const FactorGraph& model, const Evidence& evidence,
                                const InferOptions& options) {
    if (options.task == Task::mmap) return Method::search;
    Budget budget(options.time_limit, options.work_limit.value_or(InferOptions::kDefaultExactSeconds),
                  options.progress);
    if (options.conditions() &&
        can_condition(model, evidence, options.as_query(), options.exact_options(), budget))
        return Method::exact;
    if (options.task == Task::map) return Method::search;
    return affords_more_than_bp(model, options, options.budget().seconds_left()) ? Method::automatic
                                                                                 : Method::bp;
}

Answer infer(const FactorGraph& model, const Evidence& evidence, const InferOptions& options) {
    const Stopwatch stopwatch;
    options.check();
    options.as_query().check(model);
    Budget whole = options.budget();
    Budget budget(whole, whole.timed() ? 1 - kTimeKeptForResults : 1);
    Answer answer = choose_and_run(model, evidence, options, budget);
    graph::snap_log_z(model, evidence, answer);
    answer.seconds = stopwatch.seconds();
    return answer;
}

}  // namespace cavity

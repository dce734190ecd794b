#include "cavity/infer/marginal_map.h"

#include "cavity/exact/exact_plan.h"
#include "cavity/infer/method_options.h"
#include "cavity/marginal_map/search.h"

namespace cavity::inference {

namespace {

/// Under a time limit, an exact answer is begun if it is forecast to take this share, and is given up after
/// the second. The rest is kept for the search.
constexpr double kShareForecastForExact = 0.7, kShareAllowedForExact = 0.85;
/// Before a tree that is forecast to take more seconds than this, a search gets a share of them to find a
/// proof.
constexpr double kSecondsWorthAProof = 0.3, kShareForEarlyProof = 0.2;

Answer searched_marginal_map(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                             Budget& budget, BudgetedInfer infer) {
    InferOptions limited = options;
    limited.method = Method::automatic;
    limited.query.clear();
    // Without a limit, an exact answer to one of the search's questions could outlast the whole budget.
    if (!options.has_limit()) limited.work_limit = InferOptions::kDefaultWorkSeconds;
    // The search keeps its own tables while a question is answered, so each gets half of the memory.
    const size_t memory = std::max<size_t>(limited.exact_options().memory_allowed() / 2, 1);
    limited.memory_limit = {memory};
    const auto ask = [&](const FactorGraph& asked, const Evidence& given, Task task, uint64_t seed,
                         Budget& share) {
        limited.seed = seed;
        limited.task = task;
        return infer(asked, given, limited, share);
    };
    const marginal_map::SearchOptions settings{memory, options.has_limit(), options.seed, options.threads};
    return marginal_map::search(model, evidence, options.query, settings, ask, budget);
}

Answer exact_marginal_map(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                          Budget& budget, BudgetedInfer infer) {
    const bool may_search = options.method == Method::automatic;
    ExactOptions limits = options.exact_options();
    if (may_search && budget.timed()) {
        limits.work_limit = kShareForecastForExact * budget.seconds_left();
        limits.time_limit = kShareAllowedForExact * budget.seconds_left();
    }
    const Query query = options.as_query();
    Budget for_tree = Budget::all_or_nothing(limits.progress, limits.time_limit);
    const exact::ExactPlan plan(model, evidence, query, limits, for_tree);
    plan.require_fit(limits);
    if (may_search && plan.cost.seconds() > kSecondsWorthAProof) {
        Budget share(budget,
                     kShareForEarlyProof * std::min(1.0, plan.cost.seconds() / budget.seconds_left()));
        Answer found = searched_marginal_map(model, evidence, options, share, infer);
        if (found.proved_optimal) {
            Answer proved{.method = Method::exact,
                          .exact = true,
                          .converged = true,
                          .details = std::move(found.details)};
            proved.assignment = std::move(found.assignment);
            proved.log_value = found.log_value;
            return proved;
        }
    }
    return exact::run_exact_plan(plan, evidence, limits, for_tree);
}

}  // namespace

Answer answer_marginal_map(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                           Budget& budget, BudgetedInfer infer) {
    evidence.check(model);
    if (options.method == Method::search)
        return searched_marginal_map(model, evidence, options, budget, infer);
    std::string obstacle;
    try {
        return exact_marginal_map(model, evidence, options, budget, infer);
    } catch (const LimitError& error) {
        if (options.method == Method::exact) throw;
        obstacle = error.what();
    }
    Answer answer = searched_marginal_map(model, evidence, options, budget, infer);
    if (!answer.exact) answer.why_not_exact = std::move(obstacle);
    return answer;
}

}  // namespace cavity::inference

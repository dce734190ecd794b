#include "cavity/infer/marginal_map.h"

#include "cavity/exact/exact_answer.h"
#include "cavity/infer/method_options.h"
#include "cavity/marginal_map/search.h"

namespace cavity::inference {

namespace {

/// Under a time limit, an exact answer is begun if it is forecast to take this share, and is given up after
/// the second. The rest is kept for the search.
constexpr double kShareForecastForExact = 0.7, kShareAllowedForExact = 0.85;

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

}  // namespace

Answer answer_marginal_map(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                           Budget& budget, BudgetedInfer infer) {
    evidence.check(model);
    if (options.method == Method::search)
        return searched_marginal_map(model, evidence, options, budget, infer);
    const bool falls_back = options.method == Method::automatic;
    ExactOptions limits = options.exact_options();
    if (falls_back && budget.timed()) {
        limits.work_limit = kShareForecastForExact * budget.seconds_left();
        limits.time_limit = kShareAllowedForExact * budget.seconds_left();
    }
    std::string obstacle;
    try {
        return exact_answer(model, evidence, options.as_query(), limits);
    } catch (const LimitError& error) {
        if (!falls_back) throw;
        obstacle = error.what();
    }
    Answer answer = searched_marginal_map(model, evidence, options, budget, infer);
    if (!answer.exact) answer.why_not_exact = std::move(obstacle);
    return answer;
}

}  // namespace cavity::inference

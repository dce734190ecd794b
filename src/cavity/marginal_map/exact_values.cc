#include "cavity/marginal_map/exact_values.h"

#include "cavity/base/costs.h"
#include "cavity/base/error.h"

namespace cavity::marginal_map {

Evidence with_observed(Evidence evidence, std::span<const State> assignment) {
    for (VariableId variable = 0; variable < assignment.size(); ++variable) {
        if (assignment[variable] != kSummedOut)
            evidence.observations.push_back({variable, assignment[variable]});
    }
    return evidence;
}

std::optional<double> ExactValues::log_value(std::span<const State> assignment, Budget& budget) {
    const Evidence given = with_observed(evidence_, assignment);
    const double seconds = std::max(budget.seconds_left(), 0.0) + Costs::kNegligible / Budget::kWorkPerSecond;
    const ExactOptions limits{.memory_limit = options_.memory_limit,
                              .work_limit = seconds,
                              .gives_up_early = true,
                              .seed = options_.seed,
                              .threads = options_.threads};
    try {
        budget.spend(Costs::kPropagatedEdge * model_.edge_count());
        auto plan = std::make_unique<exact::ExactPlan>(model_, given, query_, limits, budget, nullptr,
                                                       last_plan_.get());
        plan->require_fit(limits);
        last_plan_ = std::move(plan);
        budget.spend(last_plan_->cost.seconds() * Budget::kWorkPerSecond);
        return exact::run_exact_plan(*last_plan_, given, limits, budget).log_z;
    } catch (const ImpossibleEvidence&) {
        return kLogZero;
    } catch (const LimitError&) {
        return std::nullopt;
    }
}

}  // namespace cavity::marginal_map

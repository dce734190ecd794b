#include "cavity/infer/budgeted_bp.h"

#include <numeric>

#include "cavity/base/costs.h"

namespace cavity::inference {

namespace {

constexpr size_t kSweepsUnderAWorkLimit = 10'000;
/// The time that BP needs to read marginals or decode an assignment, as a multiple of its time to compile.
constexpr double kReadingPerCompiling = 1, kDecodingPerCompiling = 8;

double bp_sweep_work(const FactorGraph& model, const loopy::Layout& layout, Task task) {
    double work =
        Costs::kBpSweep + Costs::kBpAddress * (layout.variable_routes.size() + layout.factor_routes.size());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const PotentialView potential = model.potential(factor);
        const double arity = potential.arity();
        const double states = std::accumulate(potential.shape.begin(), potential.shape.end(), 0.0);
        work += task == Task::map && potential.kind == PotentialKind::noisy_or
                    ? Costs::kBpPairOfCauses * arity * arity
                    : std::max(Costs::kBpEdge * arity,
                               Costs::kBpState * states + Costs::kBpEntry * potential.values.size());
    }
    return work;
}

double bp_set_up_work(const FactorGraph& model, Task task) {
    double work =
        (Costs::kBpSetUpEdge + (task == Task::map ? Costs::kBpDecodedEdge : 0)) * model.edge_count();
    for (PotentialId id = 0; id < model.potentials().size(); ++id)
        work += Costs::kBpSetUpEntry * model.potentials()[id].values.size();
    return work;
}

}  // namespace

BudgetedBp::BudgetedBp(const FactorGraph& model, const InferOptions& options, Budget& budget)
    : options_(options),
      plan_(model, options.threads, options.schedule),
      sweep_work_(bp_sweep_work(model, layout(), options.task)),
      compiling_seconds_(stopwatch_.seconds()) {
    budget.spend(bp_set_up_work(model, options.task));
}

Answer BudgetedBp::run(loopy::LoopyRun& run, const Evidence& evidence, std::optional<size_t> most_sweeps,
                       Budget& budget, std::span<const State> start) const {
    const auto& multiples = options_.task == Task::map ? Costs::kBpMaxima : Costs::kBpSums;
    std::optional<size_t> max_iter = options_.max_iter ? options_.max_iter : most_sweeps;
    const bool is_counted = most_sweeps && !options_.max_iter && !budget.timed();
    if (is_counted)
        max_iter = std::clamp<double>(budget.work_left() / (multiples[0] * sweep_work_), 1, *most_sweeps);
    const double reading = options_.task == Task::map ? kDecodingPerCompiling : kReadingPerCompiling;
    run.set_limits(max_iter, budget.timed() ? std::optional(std::max(
                                                  budget.seconds_left() - reading * compiling_seconds_, 1e-9))
                                            : std::nullopt);

    // The run reports its own progress, so the budget hears of its work afterwards.
    double work = 0;
    run.pay_for_sweep = [&](Precision precision) {
        work += sweep_work_ * multiples[static_cast<size_t>(precision)];
        return !is_counted || work < budget.work_left();
    };
    Answer answer = run.answer(evidence, start);
    run.pay_for_sweep = nullptr;
    budget.spend(work);
    return answer;
}

std::optional<size_t> most_sweeps_of_bp_alone(const InferOptions& options) {
    return options.work_limit ? std::optional(kSweepsUnderAWorkLimit) : std::nullopt;
}

Answer run_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
              std::optional<size_t> most_sweeps, Budget& budget) {
    const BudgetedBp bp(model, options, budget);
    loopy::LoopyRun run(bp.plan(), options.task, options);
    return bp.run(run, evidence, most_sweeps, budget);
}

Answer budgeted_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                   Budget& budget) {
    return run_bp(model, evidence, options, most_sweeps_of_bp_alone(options), budget);
}

}  // namespace cavity::inference

#include "cavity/infer/budgeted_bp.h"

#include <numeric>

#include "cavity/base/costs.h"
#include "cavity/loopy/loopy_run.h"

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

Answer run_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
              std::optional<size_t> most_sweeps, Budget& budget) {
    const Stopwatch stopwatch;
    const auto& multiples = options.task == Task::map ? Costs::kBpMaxima : Costs::kBpSums;
    const loopy::LoopyPlan plan(model, options.threads, options.schedule);
    const double sweep_work = bp_sweep_work(model, plan.layout(options.schedule), options.task);
    BpOptions limits = options;
    if (!options.max_iter) limits.max_iter = most_sweeps;
    const bool is_counted = most_sweeps && !options.max_iter && !budget.timed();
    budget.spend(bp_set_up_work(model, options.task));
    if (is_counted)
        limits.max_iter =
            std::clamp<double>(budget.work_left() / (multiples[0] * sweep_work), 1, *most_sweeps);
    const double reading = options.task == Task::map ? kDecodingPerCompiling : kReadingPerCompiling;
    if (budget.timed())
        limits.time_limit = std::max(budget.seconds_left() - reading * stopwatch.seconds(), 1e-9);

    // The run reports its own progress, so the budget hears of its work afterwards.
    loopy::LoopyRun run(plan, options.task, limits);
    double work = 0;
    run.pay_for_sweep = [&](Precision precision) {
        work += sweep_work * multiples[static_cast<size_t>(precision)];
        return !is_counted || work < budget.work_left();
    };
    Answer answer = run.answer(evidence);
    budget.spend(work);
    return answer;
}

Answer budgeted_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                   Budget& budget) {
    return run_bp(model, evidence, options,
                  options.work_limit ? std::optional(kSweepsUnderAWorkLimit) : std::nullopt, budget);
}

}  // namespace cavity::inference

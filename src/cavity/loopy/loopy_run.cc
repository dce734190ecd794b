#include "cavity/loopy/loopy_run.h"

#include "cavity/graph/bayesian_network.h"
#include "cavity/graph/factor_beliefs.h"
#include "cavity/loopy/assignment_search.h"
#include "cavity/loopy/stall_watch.h"

namespace cavity {

namespace {

/// Below this, a residual that has stopped falling is float32's rounding rather than an oscillation.
constexpr double kRoundingResidual = 1e-4;
constexpr double kHeaviestDamping = 0.9;

size_t default_sweeps(const Layout& layout, Schedule schedule) {
    const size_t numbers = schedule == Schedule::flooding ? 400'000'000 : 40'000'000;
    return std::clamp<size_t>(numbers / (layout.to_variables_size + layout.weights_size / 8), 1000, 100'000);
}

}  // namespace

LoopyRun::LoopyRun(const LoopyPlan& plan, Task task, BpOptions options)
    : plan_(plan),
      task_(task),
      options_(std::move(options)),
      messages_(plan, options_.schedule, task == Task::map ? Reduction::max : Reduction::sum,
                options_.threads) {
    options_.check();
}

Answer LoopyRun::answer(const Evidence& evidence) {
    const Stopwatch stopwatch;
    const bool needs_float64 = options_.tol > 0 && options_.tol < BpOptions::kDefaultTolerance;
    messages_.start(evidence,
                    std::max(options_.precision, needs_float64 ? Precision::float64 : Precision::float32));
    Answer answer;
    answer.method = Method::bp;
    if (task_ == Task::map) {
        find_assignment(evidence, answer, stopwatch);
    } else {
        iterate(answer, stopwatch, [] {});
        answer.log_z = messages_.measure();
        if (task_ == Task::marginals) read_beliefs(evidence, answer);
    }
    answer.seconds = stopwatch.seconds();
    return answer;
}

void LoopyRun::iterate(Answer& answer, const Stopwatch& stopwatch, FunctionRef<void()> after_sweep) {
    const size_t most_sweeps =
        options_.max_iter.value_or(default_sweeps(messages_.layout(), options_.schedule));
    const bool adapts = options_.tol > 0;
    double damping = options_.damping.value_or(0);
    StallWatch watch;
    ProgressReporter progress(options_.progress);
    while (answer.iterations < most_sweeps && !(answer.converged && adapts)) {
        const auto [residual, is_complete] = messages_.sweep(damping, options_.tol);
        answer.residuals.push_back(residual);
        answer.converged = is_complete && residual <= options_.tol;
        ++answer.iterations;
        if (adapts && watch.has_stalled(residual, damping)) {
            if (residual < kRoundingResidual && messages_.precision() == Precision::float32) {
                messages_.widen();
            } else if (!options_.damping) {
                damping = std::min((1 + damping) / 2, kHeaviestDamping);
            }
        }
        after_sweep();
        progress.report({"sweeps", 1.0 * answer.iterations, 1.0 * most_sweeps});
        if (options_.time_limit && stopwatch.seconds() > *options_.time_limit) break;
    }
}

void LoopyRun::find_assignment(const Evidence& evidence, Answer& answer, const Stopwatch& stopwatch) {
    AssignmentSearch search(plan_, evidence);
    // Reading an assignment costs as much as hundreds of sweeps, so large models do it rarely.
    const size_t least_gap = std::clamp<size_t>(messages_.layout().message_count / 1000, 1, 256);
    size_t next = least_gap;
    size_t last = 0;
    iterate(answer, stopwatch, [&] {
        if (answer.iterations < next) return;
        search.consider(messages_);
        last = answer.iterations;
        next += std::max(least_gap, next / 4);
    });
    if (last != answer.iterations) search.consider(messages_);
    // At a fixed point no change of one variable can help (Weiss and Freeman, 2001).
    if (!answer.converged) search.polish();
    answer.assignment = search.best();
    answer.log_value = search.log_value();
    answer.converged = answer.converged && search.log_value() > kLogZero;
}

void LoopyRun::read_beliefs(const Evidence& evidence, Answer& answer) {
    const FactorGraph& model = plan_.model();
    answer.marginals = RaggedArray(model.cardinalities(), 0);
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        messages_.read_belief(variable, Scale::linear, answer.marginals[variable]);
        normalise_row(answer.marginals[variable]);
    }
    if (!options_.factor_beliefs) return;

    FactorBeliefs beliefs(model);
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const auto scope = model.scope(factor);
        if (plan_.catalog().rule_of(model.potential_id(factor)) != Catalog::kNoMessages) {
            beliefs.set(factor, [&](size_t slot, std::span<double> message) {
                messages_.read_message_to_factor(model.first_edge(factor) + slot, scope[slot], message);
            });
        } else if (!scope.empty()) {
            beliefs.set_belief(factor, answer.marginals[plan_.prior_variable(factor)]);
        }
    }
    beliefs.finish(evidence, answer);
}

}  // namespace cavity

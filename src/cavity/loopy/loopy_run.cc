#include "cavity/loopy/loopy_run.h"

#include "cavity/base/parallel.h"
#include "cavity/graph/bayesian_network.h"
#include "cavity/graph/factor_beliefs.h"
#include "cavity/loopy/assignment_search.h"

namespace cavity::loopy {

namespace {

/// Below this, a residual that has stopped falling is float32's rounding rather than an oscillation.
constexpr double kRoundingResidual = 1e-4;
/// Above this, the messages of a stalled run are far from any fixed point, and a worse start than uniform
/// ones.
constexpr double kLostResidual = 0.5;
/// An entry too small to matter may be growing until it does. It is watched for this many sweeps.
constexpr size_t kPatienceWithGrowth = 200;

/// Roughly how many numbers a sweep reads and writes.
size_t work_of_sweep(const Layout& layout) {
    return layout.to_variables_size + layout.weights_size / 8;
}

size_t default_sweeps(const Layout& layout, Schedule schedule, Task task) {
    const size_t numbers = task == Task::map                ? 5'000'000
                           : schedule == Schedule::residual ? 10'000'000
                                                            : 50'000'000;
    return std::clamp<size_t>(numbers / work_of_sweep(layout), 1000, 50'000);
}

/// The double loop's inner step is exact for one variable at a time. All k variables of a factor take it at
/// once and can overshoot k times, so it is stable only if (1 - damping) k < 2. Wide factors seldom bind so
/// tightly.
double double_loop_damping(const FactorGraph& model) {
    size_t arity = 2;
    for (FactorId factor = 0; factor < model.factor_count(); ++factor)
        arity = std::max(arity, model.scope(factor).size());
    return 1 - 1.6 / std::min<size_t>(arity, 8);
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

Precision LoopyRun::first_precision() const {
    const bool needs_float64 = options_.tol > 0 && options_.tol < BpOptions::kDefaultTolerance;
    return std::max(options_.precision, needs_float64 ? Precision::float64 : Precision::float32);
}

Answer LoopyRun::answer(const Evidence& evidence, std::span<const State> start) {
    const Stopwatch stopwatch;
    messages_.start(evidence, first_precision());
    was_given_a_start_ |= !start.empty();
    if (!start.empty()) messages_.lean_towards(start);
    Answer answer;
    answer.method = Method::bp;
    if (task_ == Task::map) {
        find_assignment(evidence, answer, stopwatch);
    } else {
        estimate(evidence, answer, stopwatch);
    }
    answer.seconds = stopwatch.seconds();
    return answer;
}

// Where a fixed point lies at infinity, opposite messages drift apart like 1/t and 1/t while their product
// stays put. The weighted residual then overstates how far the beliefs move, so they are compared directly.
double LoopyRun::residual_of(const Messages::Sweep& sweep, double damping) {
    const double drift = std::max(sweep.change, sweep.residual * sweep.residual);
    const std::optional<RaggedArray> before = std::exchange(drifting_beliefs_, std::nullopt);
    if (sweep.residual <= options_.tol || drift > options_.tol) return sweep.residual;
    messages_.measure();
    drifting_beliefs_ = read_marginals();
    if (!before) return sweep.residual;
    double moved = 0;
    for (size_t i = 0; i < before->values.size(); ++i)
        moved = std::max(moved, std::abs(before->values[i] - drifting_beliefs_->values[i]));
    return std::max(drift, moved / (1 - damping));
}

void LoopyRun::respond_to_stall(OscillationControl& control, const Messages::Sweep& sweep, size_t sweeps_left,
                                FunctionRef<void()> before_double_loop) {
    const double residual = sweep.residual;
    if (residual < kRoundingResidual && messages_.precision() == Precision::float32) return messages_.widen();
    // Averaged weights take a sweep to halve, which is too slow where they span hundreds of orders of
    // magnitude.
    const bool is_extreme = messages_.precision() > first_precision();
    const bool is_damped = options_.damping.value_or(control.remedy().damping) > 0;
    if (is_damped && (is_extreme || sweep.out_of_range)) messages_.set_precision(Precision::log);
    const OscillationControl::Remedy* next = control.stronger();
    if (options_.damping || next == nullptr) return;
    const bool may_restart = sweeps_left > 3 * next->first_window && !was_given_a_start_;
    if (next->double_loop && !(may_restart && task_ != Task::map && options_.schedule == Schedule::flooding))
        return;
    if (next->double_loop) before_double_loop();
    if (next->double_loop || (control.remedy().damping == 0 && residual > kLostResidual && may_restart)) {
        messages_.restart(is_extreme ? Precision::log : first_precision(), next->double_loop);
    }
    control.strengthen();
}

void LoopyRun::iterate(Answer& answer, const Stopwatch& stopwatch, FunctionRef<void()> after_sweep,
                       FunctionRef<void()> before_double_loop) {
    const size_t most_sweeps =
        options_.max_iter.value_or(default_sweeps(messages_.layout(), options_.schedule, task_));
    const bool adapts = options_.tol > 0;
    OscillationControl control;
    std::optional<double> fixed_damping = options_.damping;
    ProgressReporter progress(options_.progress);
    drifting_beliefs_.reset();
    // A report reads the clock, which takes a fifth as long as a tiny model's sweep.
    const size_t sweeps_per_report = work_of_sweep(messages_.layout()) < 1024 ? 16 : 1;
    answer.residuals.reserve(32);
    size_t quiet_sweeps = 0;
    while (answer.iterations < most_sweeps && !(answer.converged && adapts)) {
        const double damping = fixed_damping.value_or(control.remedy().damping);
        const Messages::Sweep sweep = messages_.sweep(damping, options_.tol);
        const double residual = residual_of(sweep, damping);
        answer.residuals.push_back(residual);
        quiet_sweeps = residual <= options_.tol ? quiet_sweeps + 1 : 0;
        answer.converged = sweep.is_complete && quiet_sweeps > (sweep.is_growing ? kPatienceWithGrowth : 0);
        ++answer.iterations;
        if (sweep.starts_queue && control.remedy().damping == 0) control = {};
        if (adapts && quiet_sweeps == 0 && control.has_stalled(sweep.residual_sum)) {
            respond_to_stall(control, sweep, most_sweeps - answer.iterations, before_double_loop);
            if (control.remedy().double_loop) fixed_damping = double_loop_damping(plan_.model());
        }
        after_sweep();
        if (answer.iterations % sweeps_per_report == 0)
            progress.report({"sweeps", 1.0 * answer.iterations, 1.0 * most_sweeps});
        if (options_.time_limit && stopwatch.seconds() > *options_.time_limit) break;
        if (pay_for_sweep && !pay_for_sweep(messages_.precision())) break;
    }
}

// Where hard constraints put the fixed point at infinity, the anchors can outrun the inner loop, and leave
// beliefs far worse than damped ones.
void LoopyRun::estimate(const Evidence& evidence, Answer& answer, const Stopwatch& stopwatch) {
    const auto read_results = [&] {
        answer.log_z = messages_.measure();
        if (task_ == Task::marginals) answer.marginals = read_marginals();
        if (task_ == Task::marginals && options_.factor_beliefs) read_factor_beliefs(evidence, answer);
    };
    iterate(answer, stopwatch, [] {}, read_results);
    if (!answer.log_z || answer.residuals.back() < kLostResidual) read_results();
}

void LoopyRun::find_assignment(const Evidence& evidence, Answer& answer, const Stopwatch& stopwatch) {
    AssignmentSearch search(plan_, evidence, messages_.domains(), options_.progress);
    // Reading an assignment costs as much as hundreds of sweeps, so large models do it rarely and polish only
    // the last.
    const size_t least_gap = std::clamp<size_t>(messages_.layout().message_count / 1000, 1, 256);
    const bool is_small = least_gap < 10;
    size_t next = least_gap;
    iterate(
        answer, stopwatch,
        [&] {
            if (answer.iterations < next || answer.converged) return;
            search.consider(messages_, is_small);
            next += std::max(least_gap, next / 4);
        },
        [] {});
    // At a fixed point no change of one variable can help (Weiss and Freeman, 2001).
    search.consider(messages_, !answer.converged);
    answer.assignment = search.best();
    answer.log_value = search.log_value();
    answer.converged = answer.converged && search.log_value() > kLogZero;
}

RaggedArray LoopyRun::read_marginals() const {
    RaggedArray marginals(plan_.model().cardinalities(), 0);
    constexpr size_t kVariablesPerPiece = 4096;
    parallel_for(options_.threads, marginals.size(), kVariablesPerPiece, [&](size_t begin, size_t end) {
        for (VariableId variable = begin; variable < end; ++variable) {
            messages_.read_belief(variable, Scale::linear, marginals[variable]);
            graph::normalise_row(marginals[variable]);
        }
    });
    return marginals;
}

void LoopyRun::read_factor_beliefs(const Evidence& evidence, Answer& answer) {
    const FactorGraph& model = plan_.model();
    graph::FactorBeliefs beliefs(model);
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const auto scope = model.scope(factor);
        if (plan_.catalog().rule_of(model.potential_id(factor)) != Catalog::kNoMessages) {
            beliefs.set(factor, [&](size_t slot, std::span<double> message) {
                messages_.read_message_to_factor(model.first_edge(factor) + slot, scope[slot], message);
            });
        } else if (!scope.empty()) {
            beliefs.set_belief(factor, answer.marginals[Priors::variable_of(model, factor)]);
        }
    }
    beliefs.finish(evidence, answer);
}

}  // namespace cavity::loopy

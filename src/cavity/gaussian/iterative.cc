#include "cavity/gaussian/iterative.h"

#include <algorithm>
#include <cmath>

#include "cavity/gaussian/amplification.h"

namespace cavity::gaussian {

namespace {

constexpr const char* kUnproved =
    "rounding hides the error of x from an iteration, though not from elimination";

bool may_eliminate(const SolveOptions& options) {
    return options.method == Method::automatic && !options.runs_every_iteration();
}

/// One run of an iteration, as far as the tolerance or rounding.
struct Run : IteratedSolution {
    ErrorSizes error;
};

Run run_once(const Plan& plan, Method method, std::span<const double> b, std::span<const double> start,
             ErrorUnit unit, const SolveOptions& options, ProgressReporter& reporter) {
    Run run{
        {{.method = method == Method::automatic ? Method::cg : method, .x = Buffer<double>(b.size(), 0.0)}}};
    const auto find_amplification = [&] {
        if (!may_eliminate(plan.options)) return plan.amplification(reporter);
        const std::optional<double> found = plan.iterated_amplification(reporter);
        run.should_eliminate = !found && plan.has_room_to_eliminate(reporter);
        return found.value_or(HUGE_VAL);
    };
    Residual residual(plan.a, b, {amplification_by_dominance(plan.a).value_or(1), find_amplification, unit});
    if (!start.empty() && residual.relative() > 0) {
        residual.measure(start);
        if (residual.relative() < 1e8) {
            std::ranges::copy(start, run.x.begin());
        } else {
            residual.measure(run.x);  // The start's rounding errors would swamp the answer.
        }
    }

    const auto supervisor = [&](double steps_done, double steps_left) {
        reporter.report({"iterations", steps_done, 0});
        run.should_eliminate |= method == Method::automatic && may_eliminate(plan.options) &&
                                plan.elimination_pays(steps_done, steps_left, reporter);
        return !run.should_eliminate;
    };
    if (run.method == Method::cg) {
        ConjugateGradients gradients(plan.preconditioner());
        iterate(gradients, residual, options, supervisor, run);
    } else if (const Precisions& precisions = plan.precisions(reporter);
               precisions.status == Status::converged) {
        iterate(*make_gabp(plan.a, precisions, options.schedule, options.damping), residual, options,
                supervisor, run);
    } else {
        run.status = precisions.status;
        run.reason = why_unsettled(precisions);
        residual.judge(options.tol, run);
    }
    run.error = residual.error();
    return run;
}

}  // namespace

const char* why_unsettled(const Precisions& precisions) {
    return precisions.status == Status::diverged ? "the precision messages have no fixed point"
                                                 : "the precision messages did not settle";
}

void mark_as_unproved(Solution& solution) {
    solution.status = Status::unfinished;
    solution.reason = kUnproved;
}

bool is_unproved(const Solution& solution) {
    return solution.reason == kUnproved;
}

IteratedSolution solve_by_iteration(const Plan& plan, Method method, const RightHandSide& side,
                                    std::span<const double> start, ProgressReporter& reporter) {
    SolveOptions options = plan.options;
    Run run = run_once(plan, method, side.b, start, side.unit, options, reporter);
    // If rounding stopped the run short of its error bound, solve for the error from a precise residual.
    constexpr int kMostCorrections = 5;
    for (int corrections = 0; run.converged() && !run.should_eliminate && !run.error.is_within(options.tol);
         ++corrections) {
        const size_t steps_left = plan.options.iteration_limit() - run.iterations();
        if (corrections == kMostCorrections || !(run.error.share_of_x < 1) || steps_left == 0 ||
            plan.options.runs_every_iteration()) {
            mark_as_unproved(run);
            break;
        }
        if (options.tol > 0) options.max_iter = steps_left;
        const Run correction =
            run_once(plan, method, side.residual_at({run.x}), {}, side.unit, options, reporter);
        run.should_eliminate = correction.should_eliminate;
        for (const double estimate : correction.history) run.history.push_back(estimate * run.residual);
        if (!correction.converged()) {
            mark_as_unproved(run);
            break;
        }
        std::ranges::transform(run.x, correction.x, run.x.begin(), std::plus());
        run.error = {correction.error.share_of_x * (stable_norm(correction.x) / stable_norm(run.x)),
                     correction.error.deviations};
        Residual residual(plan.a, side.b);
        residual.measure(run.x);
        residual.report(run);
    }
    if (may_eliminate(plan.options) && !run.converged() && !run.should_eliminate)
        run.should_eliminate = plan.has_room_to_eliminate(reporter);
    return std::move(static_cast<IteratedSolution&>(run));
}

}  // namespace cavity::gaussian

#include "cavity/gaussian/iterative.h"

#include <algorithm>
#include <cmath>

#include "cavity/gaussian/amplification.h"

namespace cavity::gaussian {

const char* why_unsettled(const Precisions& precisions) {
    return precisions.outcome == Precisions::Outcome::no_fixed_point
               ? "the precision messages have no fixed point"
               : "the precision messages did not settle";
}

IteratedSolution solve_by_iteration(const Plan& plan, Method method, std::span<const double> b,
                                    std::span<const double> start, ErrorUnit unit,
                                    ProgressReporter& reporter) {
    const SolveOptions& options = plan.options;
    const bool may_eliminate = options.method == Method::automatic && !options.runs_every_iteration();
    IteratedSolution solution{
        {.method = method == Method::automatic ? Method::cg : method, .x = Buffer<double>(b.size(), 0.0)}};
    const auto find_amplification = [&] {
        if (!may_eliminate) return solution.amplification = plan.amplification(reporter);
        solution.amplification = plan.iterated_amplification(reporter).value_or(HUGE_VAL);
        solution.should_eliminate =
            solution.amplification > kMostAmplification && plan.has_room_to_eliminate(reporter);
        return solution.amplification;
    };
    Residual residual(plan.a, b, {amplification_by_dominance(plan.a).value_or(1), find_amplification, unit});
    if (!start.empty() && residual.relative() > 0) {
        residual.measure(start);
        if (residual.relative() < 1e8) {
            std::ranges::copy(start, solution.x.begin());
        } else {
            residual.measure(solution.x);  // The start's rounding errors would swamp the answer.
        }
    }

    const auto supervisor = [&](double steps_done, double steps_left) {
        reporter.report({"iterations", steps_done, 0});
        solution.should_eliminate |= method == Method::automatic && may_eliminate &&
                                     plan.elimination_pays(steps_done, steps_left, reporter);
        return !solution.should_eliminate;
    };
    if (solution.method == Method::cg) {
        ConjugateGradients gradients(plan.preconditioner());
        iterate(gradients, residual, options, supervisor, solution);
    } else if (const Precisions& precisions = plan.precisions(reporter);
               precisions.outcome == Precisions::Outcome::settled) {
        iterate(*make_gabp(plan.a, precisions, options.schedule, options.damping), residual, options,
                supervisor, solution);
    } else {
        solution.status =
            precisions.outcome == Precisions::Outcome::no_fixed_point ? Status::diverged : Status::unfinished;
        solution.reason = why_unsettled(precisions);
        residual.judge(options.tol, solution);
    }
    if (may_eliminate && !solution.converged() && !solution.should_eliminate)
        solution.should_eliminate = plan.has_room_to_eliminate(reporter);
    return solution;
}

}  // namespace cavity::gaussian

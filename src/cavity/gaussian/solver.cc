#include "cavity/gaussian/solver.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/parallel.h"
#include "cavity/base/philox.h"
#include "cavity/gaussian/plan.h"

namespace cavity::gaussian {

namespace {

/// From this many solves on, a trial run that picks one method for them all is worth its cost.
constexpr size_t kSolvesWorthATrial = 8;
/// Each sweep of GaBP gains this factor or better, so the means cost no more than the precisions.
constexpr double kDominanceForGabp = 0.5;

void require_finite_vector(std::span<const double> values, size_t size, size_t count, const char* what) {
    if (values.size() != size * count)
        fail("the matrix has {} rows, but {} has {}", size, what, values.size() / std::max<size_t>(count, 1));
    const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
    if (bad == values.end()) return;
    fail("{} must be finite, but has {} in row {} (counted from 1)", what, *bad,
         (bad - values.begin()) % size + 1);
}

const char* why_unsettled(const Precisions& precisions) {
    return precisions.outcome == Precisions::Outcome::no_fixed_point
               ? "the precision messages have no fixed point"
               : "the precision messages did not settle";
}

/// Solves with the factor, and then again for the rounding errors for as long as that helps.
void solve_and_refine(const Factor& factor, Residual& residual, double tol, Solution& solution) {
    for (double shortfall = residual.shortfall(tol), before = HUGE_VAL;
         shortfall > 1 && shortfall < before / 2;) {
        factor.add_solution(residual.vector(), solution.x);
        residual.measure(solution.x);
        before = std::exchange(shortfall, residual.shortfall(tol));
    }
    solution.status = Status::unfinished;
    solution.reason = "the matrix is nearly singular";
    residual.judge(tol, solution);
}

}  // namespace

Solver::Solver(SymmetricMatrix a, SolveOptions options, size_t expected_solves)
    : plan_(std::make_unique<Plan>(std::move(a), std::move(options))),
      expected_solves_(std::max<size_t>(expected_solves, 1)),
      method_(plan_->options.method) {
    ProgressReporter reporter(plan_->options.progress);
    if (method_ == Method::tree && !plan_->is_forest())
        fail("the method tree needs a matrix whose graph has no cycle, but this one has");
    // What may be refused comes first.
    if (plan_->options.variances == Variances::exact || method_ == Method::direct) plan_->factor(reporter);
    if (method_ == Method::automatic) method_ = choose_method(reporter);
}

Solver::Solver(Solver&&) noexcept = default;
Solver::~Solver() = default;

const SymmetricMatrix& Solver::matrix() const {
    return plan_->a;
}

Method Solver::choose_method(ProgressReporter& reporter) {
    const SymmetricMatrix& a = plan_->a;
    const SolveOptions& options = plan_->options;
    if (plan_->is_forest()) return Method::tree;
    if (options.variances == Variances::exact) return Method::direct;
    if (options.variances == Variances::bp && a.dominance() <= kDominanceForGabp) return Method::gabp;
    if (options.runs_every_iteration()) return Method::cg;
    if (!a.is_dominant() && plan_->elimination_is_trifling(reporter)) return Method::direct;
    if (expected_solves_ < kSolvesWorthATrial) return Method::automatic;
    RandomStream random(0, 0);
    Buffer<double> trial(a.size());
    for (size_t i = 0; i < a.size(); ++i) trial[i] = std::sqrt(a.diagonal()[i]) * (random.uniform() - 0.25);
    return solve_one(trial, {}, Method::automatic, reporter).method;
}

Solution Solver::solve_one(std::span<const double> b, std::span<const double> start, Method method,
                           ProgressReporter& reporter) const {
    Plan& plan = *plan_;
    const SolveOptions& options = plan.options;
    Solution solution{.method = method == Method::automatic ? Method::cg : method,
                      .x = Buffer<double>(b.size(), 0.0)};
    std::optional<Residual> residual(std::in_place, plan.a, b);
    const auto start_from_zero = [&] {
        std::ranges::fill(solution.x, 0);
        residual.emplace(plan.a, b);
    };
    if (!start.empty() && residual->relative() > 0) {
        std::ranges::copy(start, solution.x.begin());
        residual->measure(start);
        if (!(residual->relative() < 1e8)) start_from_zero();  // Its rounding errors would swamp the answer.
    }

    bool switches = false;
    const auto supervisor = [&](double steps_left) {
        const double done = solution.iterations();
        reporter.report({"iterations", done, 0});
        switches = method == Method::automatic &&
                   plan.elimination_pays(done, steps_left, expected_solves_, reporter);
        return !switches;
    };
    if (solution.method == Method::cg) {
        ConjugateGradients gradients(plan.preconditioner());
        iterate(gradients, *residual, options, supervisor, solution);
    } else if (solution.method == Method::gabp) {
        const Precisions& precisions = plan.precisions(reporter);
        if (precisions.outcome == Precisions::Outcome::settled) {
            iterate(*make_gabp(plan.a, precisions, options.schedule, options.damping), *residual, options,
                    supervisor, solution);
        } else {
            const bool diverges = precisions.outcome == Precisions::Outcome::no_fixed_point;
            solution.status = diverges ? Status::diverged : Status::unfinished;
            solution.reason = why_unsettled(precisions);
            residual->judge(options.tol, solution);
        }
    }
    const bool iterated = solution.method == Method::cg || solution.method == Method::gabp;
    if (iterated && options.method == Method::automatic && !options.runs_every_iteration() &&
        (switches || (residual->shortfall(options.tol) > 1 && plan.has_room_to_eliminate(reporter)))) {
        solution.method = Method::direct;
        start_from_zero();
    }
    if (solution.method == Method::direct || solution.method == Method::tree)
        solve_and_refine(plan.factor(reporter), *residual, options.tol, solution);
    if (!std::isfinite(solution.backward_error)) fail("the solution is too large for double precision");
    return solution;
}

void Solver::add_variances(Solution& solution, ProgressReporter& reporter) const {
    if (!plan_->options.variances) return;
    solution.variances_exact = plan_->options.variances == Variances::exact || plan_->is_forest();
    if (solution.variances_exact) {
        solution.variances = plan_->exact_variances(reporter);
        return;
    }
    const Precisions& precisions = plan_->precisions(reporter);
    if (precisions.outcome == Precisions::Outcome::settled) {
        solution.variances = precisions.variances();
    } else {
        solution.status = std::max(solution.status, Status::unfinished);
        solution.reason = fmt::format("BP has no variances, because {}", why_unsettled(precisions));
    }
}

Solution Solver::solve(std::span<const double> b, std::span<const double> start, size_t count) const {
    const size_t size = plan_->a.size();
    if (count == 0) fail("there must be at least one right-hand side");
    require_finite_vector(b, size, count, "the right-hand side");
    if (!start.empty()) require_finite_vector(start, size, count, "the start");
    ProgressReporter reporter(plan_->options.progress);
    Solution worst;
    if (count == 1) {
        worst = solve_one(b, start, method_, reporter);
    } else {
        std::vector<Solution> each(count);
        Buffer<double> x(b.size());
        // The first is solved here, where the parts of the plan that it makes can report progress.
        const auto solve_range = [&](size_t begin, size_t end) {
            for (size_t k = begin; k < end; ++k) {
                each[k] = solve_one(b.subspan(k * size, size),
                                    start.empty() ? start : start.subspan(k * size, size), method_, reporter);
                std::ranges::copy(std::exchange(each[k].x, {}), x.begin() + k * size);
                reporter.report({"right-hand sides", static_cast<double>(k), static_cast<double>(count)});
            }
        };
        solve_range(0, 1);
        parallel_for(plan_->options.threads, count - 1, 1 + 10'000 / (size + 1),
                     [&](size_t begin, size_t end) { solve_range(begin + 1, end + 1); });
        worst = *std::ranges::max_element(each, {},
                                          [](const Solution& s) { return std::tuple(s.status, s.residual); });
        worst.x = std::move(x);
    }
    add_variances(worst, reporter);
    return worst;
}

Solution solve(SymmetricMatrix a, std::span<const double> b, const SolveOptions& options,
               std::span<const double> start, size_t count) {
    require_finite_vector(b, a.size(), count, "the right-hand side");
    return Solver(std::move(a), options, count).solve(b, start, count);
}

}  // namespace cavity::gaussian

#include "cavity/gaussian/solver.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/parallel.h"
#include "cavity/base/philox.h"
#include "cavity/gaussian/amplification.h"
#include "cavity/gaussian/iterative.h"
#include "cavity/gaussian/precise_residual.h"
#include "cavity/gaussian/refinement.h"

namespace cavity::gaussian {

namespace {

/// From this many solves on, a trial run that picks one method for them all is worth its cost.
constexpr size_t kSolvesWorthATrial = 8;
/// At this dominance each GaBP sweep halves the error, so the means cost no more than the precisions.
constexpr double kDominanceForGabp = 0.5;

void require_finite_vector(std::span<const double> values, size_t size, size_t count, const char* what) {
    if (values.size() != size * count)
        fail("the matrix has {} rows, but {} has {}", size, what, values.size() / std::max<size_t>(count, 1));
    const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
    if (bad == values.end()) return;
    fail("{} must be finite, but has {} in row {} (counted from 1)", what, *bad,
         (bad - values.begin()) % size + 1);
}

/// Sets all of `solution` but its method and history.
void solve_by_elimination(const Plan& plan, std::span<const double> b, Solution& solution,
                          ProgressReporter& reporter) {
    const Factor& factor = *plan.factor(reporter);
    const std::optional<double> amplification = amplification_by_dominance(plan.a);
    Residual residual(plan.a, b, {amplification.value_or(0)});
    const auto judge = [&] {
        residual.measure(solution.x);
        residual.judge(plan.options.tol, solution);
    };
    solution.status = Status::unfinished;
    solution.x = factor.solve(b);
    if (amplification) judge();
    if (solution.converged() && residual.error().is_within(plan.options.tol)) return;
    const auto residual_at = [&](PreciseVector x) { return precise_residual(plan.a, b, x); };
    const bool is_accurate =
        refine(factor, plan.a.diagonal(), residual_at, {.share_of_x = 1e-10}, solution.x, reporter)
            .is_accurate;
    judge();
    solution.status = is_accurate ? Status::converged : Status::unfinished;
    solution.reason = is_accurate ? "" : "the matrix is nearly singular";
}

}  // namespace

Solver::Solver(SymmetricMatrix a, const SolveOptions& options, size_t expected_solves)
    : Solver(std::make_unique<Plan>(std::make_shared<SymmetricMatrix>(std::move(a)), options, expected_solves,
                                    std::make_shared<Analysis>(options.threads))) {}

Solver::Solver(std::unique_ptr<const Plan> plan) : plan_(std::move(plan)), method_(plan_->options.method) {
    ProgressReporter reporter(plan_->options.progress);
    if (method_ == Method::tree && !plan_->is_forest())
        fail("the method tree needs a matrix whose graph has no cycle, but this one has");
    // Factorise first, so that a failure for lack of memory comes before any other work.
    if (plan_->options.variances == Variances::exact || method_ == Method::direct) plan_->factor(reporter);
    if (method_ == Method::automatic) method_ = choose_method(reporter);
}

Solver::Solver(Solver&&) noexcept = default;
Solver& Solver::operator=(Solver&&) noexcept = default;
Solver::~Solver() = default;

const SymmetricMatrix& Solver::matrix() const {
    return plan_->a;
}

Method Solver::choose_method(ProgressReporter& reporter) const {
    const SymmetricMatrix& a = plan_->a;
    const SolveOptions& options = plan_->options;
    if (plan_->is_forest()) return Method::tree;
    if (options.variances == Variances::exact) return Method::direct;
    if (options.variances == Variances::bp && a.dominance() <= kDominanceForGabp) return Method::gabp;
    if (options.runs_every_iteration()) return Method::cg;
    if (plan_->elimination_is_trifling(reporter)) return Method::direct;
    if (plan_->expected_solves < kSolvesWorthATrial) return Method::automatic;
    RandomStream random(0, 0);
    Buffer<double> trial(a.size());
    for (size_t i = 0; i < a.size(); ++i) trial[i] = std::sqrt(a.diagonal()[i]) * (random.uniform() - 0.25);
    return solve_one(trial, {}, Method::automatic, reporter).method;
}

Solution Solver::solve_one(std::span<const double> b, std::span<const double> start, Method method,
                           ProgressReporter& reporter) const {
    IteratedSolution solution{{.method = method}, true};
    if (method != Method::direct && method != Method::tree) {
        const auto residual_at = [&](PreciseVector x) { return precise_residual(plan_->a, b, x); };
        solution = solve_by_iteration(*plan_, method, {b, residual_at}, start, reporter);
        if (solution.should_eliminate) solution.method = Method::direct;
    }
    if (solution.should_eliminate) solve_by_elimination(*plan_, b, solution, reporter);
    if (!std::isfinite(solution.backward_error)) fail("the solution is too large for double precision");
    return std::move(static_cast<Solution&>(solution));
}

Posterior Solver::posterior(std::span<const double> b) const {
    require_finite_vector(b, plan_->a.size(), 1, "the right-hand side");
    ProgressReporter reporter(plan_->options.progress);
    Solution mean = solve_one(b, {}, Method::direct, reporter);
    const double log_peak = std::transform_reduce(b.begin(), b.end(), mean.x.begin(), 0.0) / 2;
    return {plan_->factor(reporter), std::move(mean), log_peak, plan_->options};
}

Solver Solver::with_values(SymmetricMatrix a) const {
    auto analysis =
        plan_->analysis->covers(a) ? plan_->analysis : std::make_shared<Analysis>(plan_->options.threads);
    return Solver(std::make_unique<Plan>(std::make_shared<SymmetricMatrix>(std::move(a)), plan_->options,
                                         plan_->expected_solves, std::move(analysis)));
}

void Solver::add_variances(Solution& solution, ProgressReporter& reporter) const {
    if (!plan_->options.variances) return;
    solution.variances_exact = plan_->options.variances == Variances::exact || plan_->is_forest();
    if (solution.variances_exact) {
        solution.variances = plan_->exact_variances(reporter);
        return;
    }
    const Precisions& precisions = plan_->precisions(reporter);
    if (precisions.status == Status::converged) {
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

#include "cavity/gaussian/graph_iteration.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/gaussian/block_messages.h"
#include "cavity/gaussian/precise_residual.h"

namespace cavity::gaussian {

namespace {

double amplification_of(const NormalEquations& equations, const SolveOptions& options) try {
    ProgressReporter reporter(options.progress);
    return Plan(equations.a, options, 1, equations.analysis).amplification(reporter);
} catch (const NotPositiveDefinite&) {
    return HUGE_VAL;
}

/// Follows the means of block BP from sweep to sweep, and keeps the best in a solution.
class MeanWatch {
  public:
    MeanWatch(const NormalEquations& equations, const SolveOptions& options, Solution& out)
        : b_(misfit_at(equations.model, {}).gradient),
          residual_(*equations.a, b_,
                    {1, [&] { return amplification_of(equations, options); }, ErrorUnit::deviations_too}),
          options_(options),
          out_(out) {
        out_.method = Method::gabp;
        out_.x.assign(b_.size(), 0.0);
        out_.reason = "it reached the limit on iterations";
    }

    /// Records a sweep's means, and returns whether further sweeps are of no use to them.
    bool is_over(const Buffer<double>& means, bool are_proper) {
        residual_.measure(means);
        const double relative = residual_.relative();
        if (!(relative < 1e8 * (1 + (out_.history.empty() ? relative : out_.history.front())))) {
            out_.status = Status::diverged;
            out_.reason = "the mean messages grow without bound";
            return true;
        }
        out_.history.push_back(relative);
        if (!are_proper) return false;
        if (relative < out_.residual || residual_.shortfall(options_.tol) <= 1 ||
            options_.runs_every_iteration()) {
            out_.x = means;
            out_.status = Status::unfinished;
            residual_.judge(options_.tol, out_);
            best_sweep_ = out_.iterations();
        }
        // More sweeps cannot take the relative error of x below what the rounding of J^T J causes.
        if (out_.converged() && !ErrorSizes{residual_.error().share_of_x}.is_within(options_.tol))
            return mark_as_unproved(out_), true;
        const bool is_stalled = out_.backward_error < 1e-10 && out_.iterations() > 2 * best_sweep_ + 20;
        if (is_stalled && !out_.converged()) out_.reason = "rounding errors stalled it";
        return out_.converged() || is_stalled;
    }

  private:
    Buffer<double> b_;
    Residual residual_;
    const SolveOptions& options_;
    Solution& out_;
    size_t best_sweep_ = 0;
};

}  // namespace

IteratedSolution solve_by_gradients(const NormalEquations& equations, std::span<const double> start,
                                    const SolveOptions& options) try {
    ProgressReporter reporter(options.progress);
    const Plan plan(equations.a, options, 1, equations.analysis);
    if (options.method == Method::automatic && plan.elimination_is_trifling(reporter)) return {{}, true};
    const auto gradient_at = [&](PreciseVector x) { return misfit_at(equations.model, x).gradient; };
    return solve_by_iteration(plan, options.method, {gradient_at({}), gradient_at, ErrorUnit::deviations_too},
                              start, reporter);
} catch (const NotPositiveDefinite&) {
    IteratedSolution solution{{.method = Method::cg, .x = Buffer<double>(equations.a->size(), 0.0)},
                              options.method == Method::automatic};
    mark_as_unproved(solution);
    return solution;
}

void propagate(const NormalEquations& equations, const SolveOptions& options, std::vector<double>& kept,
               GraphSolution& solution) {
    ProgressReporter reporter(options.progress);
    const LinearModel& model = equations.model;
    const bool wants_means = options.method == Method::gabp;
    BlockMessages messages(model, equations.a->diagonal(), options, kept);
    std::optional<MeanWatch> watch;
    if (wants_means) watch.emplace(equations, options, solution);
    Buffer<double> means(model.size());
    std::optional<uint32_t> improper;
    bool is_settled = false;
    for (size_t sweeps = 0; sweeps < options.iteration_limit(); ++sweeps) {
        is_settled = messages.sweep(reporter);
        improper = messages.read_beliefs(means, {});
        const bool is_over = !watch || watch->is_over(means, !improper);
        if (solution.status == Status::diverged || (improper && is_settled)) break;
        if (is_over && (is_settled || options.variances != Variances::bp) && !options.runs_every_iteration())
            break;
    }
    if (!wants_means || solution.status == Status::diverged) messages.clear_shifts();
    if (improper && is_settled) {
        solution.status = std::max(solution.status, Status::unfinished);
        solution.reason =
            fmt::format("BP's messages leave the variable {} undetermined; give it a weak prior", *improper);
    }
    if (options.variances != Variances::bp) return;
    if (!is_settled && solution.converged()) {
        solution.status = Status::unfinished;
        solution.reason = "the precision messages did not settle";
    }
    if (improper) return;
    solution.covariances.resize(model.covariance_size());
    messages.read_beliefs(means, solution.covariances);
}

}  // namespace cavity::gaussian

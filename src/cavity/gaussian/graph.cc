#include "cavity/gaussian/graph.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/gaussian/block_messages.h"
#include "cavity/gaussian/plan.h"
#include "cavity/gaussian/solver.h"
#include "cavity/schedule/tree_order.h"

namespace cavity::gaussian {

namespace {

/// Follows the means of block BP from sweep to sweep, and keeps the best in a solution.
class MeanWatch {
  public:
    MeanWatch(const NormalEquations& equations, const SolveOptions& options, Solution& out)
        : residual_(equations.a, equations.b), options_(options), out_(out) {
        out_.method = Method::gabp;
        out_.x.assign(equations.b.size(), 0.0);
        out_.reason = "it reached the limit on iterations";
    }

    /// Returns whether more sweeps are of no use to the means.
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
        const bool is_done = residual_.shortfall(options_.tol) <= 1;
        if (relative < out_.residual || is_done || options_.runs_every_iteration()) {
            out_.x = means;
            out_.status = Status::unfinished;
            residual_.judge(options_.tol, out_);
            best_sweep_ = out_.iterations();
        }
        const bool is_stalled = out_.backward_error < 1e-10 && out_.iterations() > 2 * best_sweep_ + 20;
        if (is_stalled && !out_.converged()) out_.reason = "rounding errors stalled it";
        return is_done || is_stalled;
    }

  private:
    Residual residual_;
    const SolveOptions& options_;
    Solution& out_;
    size_t best_sweep_ = 0;
};

}  // namespace

std::vector<size_t> Graph::covariance_starts() const {
    std::vector<size_t> starts = {0};
    for (uint32_t v = 0; v < variable_count(); ++v)
        starts.push_back(starts.back() + dimension(v) * dimension(v));
    return starts;
}

void Graph::add_exact_covariances(Plan& plan, GraphSolution& solution) const {
    ProgressReporter reporter(plan.options.progress);
    const Factor& factor = plan.factor(reporter);
    Buffer<uint32_t> owners(factor.order().size());
    for (size_t k = 0; k < owners.size(); ++k) owners[k] = variable_of(factor.order()[k]);
    const std::vector<size_t> starts = covariance_starts();
    solution.covariances.resize(starts.back());
    const auto keep = [&](uint32_t column, std::span<const int32_t> rows, std::span<const double> entries) {
        const uint32_t v = owners[column];
        double* block = &solution.covariances[starts[v]];
        for (size_t k = 0, j = factor.order()[column] - offsets()[v]; k < rows.size(); ++k) {
            if (owners[rows[k]] != v) continue;
            const size_t i = factor.order()[rows[k]] - offsets()[v];
            block[i * dimension(v) + j] = block[j * dimension(v) + i] = entries[k];
        }
    };
    factor.invert_selected(keep, reporter);
    solution.variances_exact = true;
}

void Graph::propagate(const NormalEquations& equations, const FactorsOfVariables& factors_of,
                      const SolveOptions& options, bool wants_means, std::vector<double>& kept,
                      GraphSolution& solution) const {
    ProgressReporter reporter(options.progress);
    BlockMessages messages(*this, factors_of, equations.a.diagonal(), options, kept);
    std::optional<MeanWatch> watch;
    if (wants_means) watch.emplace(equations, options, solution);
    Buffer<double> means(equations.b.size());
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
    solution.covariances.resize(covariance_starts().back());
    messages.read_beliefs(means, solution.covariances);
}

GraphSolution Graph::solve(const SolveOptions& options) {
    return warm_.with([&](WarmStart& warm) { return solve_from(warm, options); });
}

GraphSolution Graph::solve_from(WarmStart& warm, const SolveOptions& options) const try {
    options.check();
    const FactorsOfVariables factors_of = factors_of_variables();
    const NormalEquations equations = assemble(*this, factors_of);
    const bool is_forest =
        order_forest(variable_count(), factor_count(), [&](size_t f) { return scope(f); }).has_value();
    if (options.method == Method::tree && !is_forest) fail("the method tree needs a graph without a cycle");
    const bool propagates = options.method == Method::gabp;
    const bool inverts =
        options.variances == Variances::exact || (options.variances && is_forest && !propagates);

    GraphSolution solution;
    if (!propagates || inverts) {
        // On a forest, elimination is the two exact passes.
        const bool passes_twice =
            is_forest && (options.method == Method::automatic || options.method == Method::tree);
        SolveOptions plain = options;
        plain.variances.reset();
        if (passes_twice || (inverts && options.method != Method::cg)) plain.method = Method::direct;
        const Solver solver(equations.a, plain, 1);
        warm.means.resize(plain.method == Method::direct ? 0 : equations.b.size(), 0.0);
        if (!propagates) solution = {solver.solve(equations.b, warm.means)};
        if (passes_twice) solution.method = Method::tree;
        if (inverts) add_exact_covariances(solver.plan(), solution);
    }
    if (propagates || (options.variances && !inverts))
        propagate(equations, factors_of, options, propagates, warm.messages, solution);
    if (is_forest && options.variances && solution.converged()) solution.variances_exact = true;

    const double* block = solution.covariances.data();
    for (uint32_t v = 0; v < variable_count() && !solution.covariances.empty(); ++v) {
        for (size_t i = 0; i < dimension(v); ++i, block += dimension(v))
            solution.variances.push_back(block[i]);
    }
    warm.means = solution.x;
    return solution;
} catch (const NotPositiveDefinite& error) {
    const std::string what =
        error.row ? fmt::format("the variable {}", variable_of(*error.row)) : "some variable";
    throw NotPositiveDefinite("the factors leave " + what + " undetermined; add a prior or a measurement",
                              error.row);
}

}  // namespace cavity::gaussian

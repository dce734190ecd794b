#include "cavity/glm/estimate.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/glm/adaptive_damping.h"
#include "cavity/glm/certificate.h"
#include "cavity/glm/minimiser.h"
#include "cavity/glm/newton_system.h"
#include "cavity/glm/separation.h"
#include "cavity/glm/working_set.h"

namespace cavity::glm {

void RunOptions::check() const {
    if (max_iter == 0) fail("the most iterations to run must be at least 1, but got 0");
    if (!(tol >= 0)) fail("the tolerance must not be negative, but got {}", tol);
}

void EstimateOptions::check() const {
    temperature.check();
    if (damping && !(*damping >= 0 && *damping < 1))
        fail("damping is the weight of the old fields, from 0 to below 1, but got {}", *damping);
    if (v0 && !(*v0 >= 0 && *v0 < kInfinity)) fail("v0 must be finite and not negative, but got {}", *v0);
    if (v1 && !(*v1 > 0 && *v1 < kInfinity)) fail("v1 must be finite and positive, but got {}", *v1);
    if (method == Method::gamp && v0.value_or(0) != 0)
        fail("GAMP has no variance between states, but v0 is {}", *v0);
    run.check();
}

void check_problem(const Matrix& matrix, std::span<const double> y, const Loss& loss) {
    if (y.size() != matrix.rows()) {
        fail("the matrix has {} rows, but there are {} observations{}", matrix.rows(), y.size(),
             y.size() == matrix.columns() ? "; is it transposed?" : "");
    }
    loss.check_observations(y);
}

bool wants_per_element(const Matrix& matrix, Variances variances) {
    return variances == Variances::automatic ? matrix.kind() == Matrix::Kind::sparse
                                             : variances == Variances::per_element;
}

namespace {

/// By default the variances let each column explain an equal share of y.
FieldArrays starting_point(const Nodes& nodes, const EstimateOptions& options, std::span<const double> x,
                           bool is_convex) {
    const std::span<const double> powers = nodes.design.column_powers();
    const size_t n = powers.size();
    if (!x.empty() && x.size() != n)
        fail("the matrix has {} columns, but the start has {} values", n, x.size());
    if (!std::ranges::all_of(x, [](double value) { return std::isfinite(value); }))
        fail("the start holds NaN or infinity");
    const double energy = dot(nodes.y.data(), nodes.y.data(), nodes.y.size()) / nodes.y.size();
    if (energy == kInfinity) fail("the observations are too large to square");
    const double largest = std::ranges::max(powers);
    FieldArrays start(nodes.design.columns());
    const bool is_random = x.empty() && !is_convex && !nodes.loss.is_convex();
    if (is_random) draw_gaussians(options.run.seed, 0, start.mean);
    std::ranges::copy(x, start.mean.begin());
    for (size_t i = 0; i < n; ++i) {
        const double share = 1 / (n * (powers[i] > 0 ? powers[i] : largest > 0 ? largest : 1));
        const double variance = (energy > 0 ? energy : 1) * share;
        if (is_random) start.mean[i] *= std::sqrt(variance);
        // At zero temperature v1 is a response, not a variance, and a quadratic loss sets its scale without
        // y.
        start.within[i] = options.v1.value_or(options.temperature.is_zero() ? share : variance);
        // A convex problem has one state, so v0 starts small: a large one gains nothing, and can diverge.
        const double spread =
            nodes.is_convex() ? 0.1 * std::min(variance, start.within[i] / options.temperature.s) : variance;
        start.between[i] = options.method == Method::gamp ? 0 : options.v0.value_or(spread);
    }
    nodes.design.complete(start.at());
    return start;
}

/// Whether the last `kPatience` iterations hardly lowered the least change. Newton's method is then faster.
bool has_stalled(std::span<const double> changes) {
    constexpr size_t kPatience = 40;
    if (changes.size() <= kPatience) return false;
    return !(std::ranges::min(changes.last(kPatience)) <
             0.3 * std::ranges::min(changes.first(changes.size() - kPatience)));
}

/// Forecasts the relative distance from x to its limit, if the changes go on falling at their recent rate. An
/// x that spirals in slows at each turn, so the forecast starts from the envelope of the recent changes.
double forecast_distance(const History& history) {
    const std::span<const double> changes =
        std::span(history.change).last(std::min<size_t>(history.change.size(), 9));
    if (changes.back() < 1e-14) return 0;
    const double rate = std::pow(changes.back() / changes.front(), 1.0 / (changes.size() - 1));
    double envelope = 0;
    for (const double change : changes) envelope = std::max(rate * envelope, change);
    return rate < 1 ? envelope * squared(1 - history.damping.back()) * rate / (1 - rate) : kInfinity;
}

/// A user's function is probed for convexity out to the largest size that x is likely to have.
bool seems_convex(const Nodes& nodes) {
    const double least_size = std::ranges::min(nodes.design.column_sizes());
    const double reach = norm(nodes.y) / std::sqrt(nodes.y.size() * least_size);
    return nodes.regularizer.penalty().seems_convex(std::array{0.0}, reach) &&
           nodes.loss.penalty().seems_convex(nodes.y, 0);
}

/// What a run must show before it is called converged.
enum class Goal {
    fixed_point,         ///< Message passing has settled, on an energy that may not be convex.
    convex_fixed_point,  ///< The same at a finite temperature, where Newton's method can find it too.
    minimum,             ///< A certified minimum, which for a Gaussian posterior is also the mean.
};

Goal goal_of(const Nodes& nodes, const RunOptions& run) {
    if (run.tol == 0 || !seems_convex(nodes)) return Goal::fixed_point;
    const bool is_gaussian = nodes.loss.penalty().is_smooth(nodes.temperature) &&
                             nodes.regularizer.penalty().is_smooth(nodes.temperature);
    return nodes.temperature.is_zero() || is_gaussian ? Goal::minimum : Goal::convex_fixed_point;
}

/// Returns `unfinished` before `max_iter` if Newton's method should take over.
Estimate pass_messages(Nodes& nodes, Design& design, FieldArrays first, const EstimateOptions& options,
                       Goal goal) {
    constexpr size_t kMostChecks = 4;
    const RunOptions& run = options.run;
    const auto iteration = options.method == Method::rsp ? make_rsp(nodes) : make_gasp(nodes, design);
    NarrowSweeper* sweeper = design.narrow(run.tol > 0);
    std::optional<WorkingSet> working_set;
    if (sweeper != nullptr && options.method == Method::gamp && nodes.minimises_convex())
        working_set.emplace(*iteration, *sweeper);
    AdaptiveDamping damping(options.damping, nodes.is_convex());
    Certificate certificate(*iteration, sweeper);
    Monitor monitor(*iteration);
    monitor.restart(first);
    // Above 1e-4, trying the certificate costs more than stopping early saves.
    double tol = goal == Goal::minimum ? std::min(run.tol, 1e-4) : run.tol;
    const double most_error = 100 * tol;  // The bound is some tens of times the error.
    const auto is_at_rest = [&] {
        return monitor.has_converged(tol) &&
               (!nodes.loss.is_convex() || iteration->output_gap() < std::max(10 * tol, 1e-12)) &&
               (goal == Goal::fixed_point || forecast_distance(monitor.history()) < 2 * tol);
    };
    const bool may_give_up = goal != Goal::fixed_point;
    Status status = Status::unfinished;
    for (size_t checks = 0; monitor.iterations() < run.max_iter;) {
        const double change = monitor.step(damping.value());
        if (may_give_up && has_stalled(monitor.history().change)) return monitor.finish(Status::unfinished);
        status = change == kInfinity ? Status::diverged : Status::unfinished;
        if (status == Status::diverged) {
            if (!damping.raise(0.5)) return monitor.finish(may_give_up ? Status::unfinished : status);
            for (double& v0 : first.between) v0 *= options.v0 ? 1 : 0.1;
            monitor.restart(first);
            if (sweeper != nullptr) sweeper->refresh();
            continue;
        }
        if (is_at_rest()) {
            if (goal != Goal::minimum) return monitor.finish(Status::converged);
            const double excess = certificate.excess(monitor.history(), most_error);
            if (excess <= 1) return monitor.finish(Status::converged);
            // Tighten `tol` and check again, unless the bound is hopeless. A bound from a rough x is not yet
            // hopeless, as too many of its variables may be off their corners.
            if ((!(excess < 1e6) && tol <= 1e-5) || change == 0 || ++checks == kMostChecks) break;
            tol = std::min(tol, change / (excess < 300 ? 2 * excess : 600));
            if (sweeper != nullptr) sweeper->refresh();
        }
        if (run.tol == 0 && monitor.iterations() == run.max_iter) monitor.keep();
        damping.observe(change, monitor.oscillates());
        if (working_set) working_set->observe();
    }
    return monitor.finish(status);
}

}  // namespace

Estimate estimate(const Matrix& matrix, std::span<const double> y, const Loss& loss,
                  const Regularizer& regularizer, const EstimateOptions& options,
                  std::span<const double> start) {
    options.check();
    check_problem(matrix, y, loss);
    if (loss.is_met_by_zero() && options.temperature.is_zero() && regularizer.is_convex())
        fail(
            "x = 0 minimises the loss 'sign' whatever the labels; give it a margin, as in sign:1, or a "
            "finite beta");
    const RunOptions& run = options.run;
    Design design(matrix, wants_per_element(matrix, run.variances), run.threads);
    if (loss.is_function()) design.expect_slow_steps();
    ProgressReporter progress(run.progress);
    Nodes nodes{design, y, loss, regularizer, options.temperature, run.threads, progress};
    const Goal goal = goal_of(nodes, run);
    // All three methods seek the same minimum, and GAMP is the quickest.
    const bool may_choose = goal == Goal::minimum && !options.damping;
    EstimateOptions chosen = options;
    if (may_choose) chosen.method = Method::gamp;
    const FieldArrays first = starting_point(nodes, chosen, start, goal != Goal::fixed_point);

    // Newton's method is faster for a small problem, and for a user's function, whose channel is slow.
    Estimate result = may_choose && (NewtonSystem::is_small(matrix) || !nodes.is_convex())
                          ? Estimate{.v0 = design.of_unknowns(first.between),
                                     .v1 = design.of_unknowns(first.within),
                                     .temperature = options.temperature}
                          : pass_messages(nodes, design, first, chosen, goal);
    design.widen();
    if (goal == Goal::fixed_point) return result;
    if (result.status == Status::unfinished && result.iterations() < run.max_iter) {
        // An x that never came near rest may have strayed far along a flat direction of the energy.
        if (std::ranges::none_of(result.history.change, [](double change) { return change <= 0.1; }))
            result.x = design.of_unknowns(first.mean);
        minimise_convex(nodes, design, run, result);
    } else if (Separation(nodes, design).shows_at(result.x)) {
        result.status = Status::diverged;
    }
    return result;
}

}  // namespace cavity::glm

#include "cavity/glm/estimate.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/philox.h"
#include "cavity/glm/adaptive_damping.h"
#include "cavity/glm/minimiser.h"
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

void draw_gaussians(uint64_t seed, uint64_t stream, std::span<double> values) {
    RandomStream random(seed, stream);
    for (double& value : values) {
        const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
        value = radius * std::cos(2 * std::numbers::pi * random.uniform());
    }
}

namespace {

/// By default the variances let each column explain an equal share of y.
FieldArrays starting_point(const Nodes& nodes, const EstimateOptions& options, std::span<const double> x) {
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
    const bool is_random = x.empty() && !nodes.loss.is_convex();
    if (is_random) draw_gaussians(options.run.seed, 0, start.mean);
    std::ranges::copy(x, start.mean.begin());
    for (size_t i = 0; i < n; ++i) {
        const double share = 1 / (n * (powers[i] > 0 ? powers[i] : largest > 0 ? largest : 1));
        const double variance = (energy > 0 ? energy : 1) * share;
        if (is_random) start.mean[i] *= std::sqrt(variance);
        // At zero temperature v1 is a response, not a variance, and a quadratic loss sets its scale without
        // y.
        start.within[i] = options.v1.value_or(options.temperature.is_zero() ? share : variance);
        // A convex problem has one state. A wide search for others gains nothing, and can diverge.
        const double spread =
            nodes.is_convex() ? 0.1 * std::min(variance, start.within[i] / options.temperature.s) : variance;
        start.between[i] = options.method == Method::gamp ? 0 : options.v0.value_or(spread);
    }
    nodes.design.complete(start.at());
    return start;
}

/// Whether the last iterations gained too little on those before. Newton's method is then the quicker way.
bool has_stalled(std::span<const double> changes) {
    constexpr size_t kPatience = 40;
    if (changes.size() <= kPatience) return false;
    return !(std::ranges::min(changes.last(kPatience)) <
             0.3 * std::ranges::min(changes.first(changes.size() - kPatience)));
}

/// The variances are the step sizes of x. While they still move, its standing still proves nothing.
bool have_settled(std::span<const double> v1, double tol) {
    const auto [less, more] = std::minmax(v1.back(), v1[v1.size() - 2]);
    return more <= less * (1.01 + 10 * tol);
}

/// The way that x has yet to go, if its changes go on falling as they have of late. One that spirals slows at
/// each turn, so the earlier changes count too.
double forecast_distance(const History& history) {
    const std::span<const double> changes =
        std::span(history.change).last(std::min<size_t>(history.change.size(), 9));
    if (changes.back() < 1e-14) return 0;
    const double rate = std::pow(changes.back() / changes.front(), 1.0 / (changes.size() - 1));
    double envelope = 0;
    for (const double change : changes) envelope = std::max(rate * envelope, change);
    return rate < 1 ? envelope * squared(1 - history.damping.back()) * rate / (1 - rate) : kInfinity;
}

/// Whether Newton's method may finish a run. A function takes a probe, so it is examined only when that
/// matters.
class Handover {
  public:
    Handover(const Nodes& nodes, const EstimateOptions& options)
        : nodes_(nodes), is_possible_(!options.damping && options.run.tol > 0) {}

    /// Without a probe.
    bool is_certain() const { return is_possible_ && nodes_.is_convex(); }
    bool is_possible() {
        if (is_possible_ && !std::exchange(is_examined_, true))
            is_possible_ = nodes_.regularizer.seems_convex() && nodes_.loss.seems_convex(nodes_.y);
        return is_possible_;
    }
    bool is_due(const History& history) {
        return is_possible_ && has_stalled(history.change) && is_possible();
    }

  private:
    const Nodes& nodes_;
    bool is_possible_, is_examined_ = false;
};

/// Ends early if it stalls and Newton's method can take over.
Estimate pass_messages(Nodes& nodes, Design& design, FieldArrays first, const EstimateOptions& options,
                       Handover& handover) {
    const RunOptions& run = options.run;
    const auto iteration = options.method == Method::rsp ? make_rsp(nodes) : make_gasp(nodes, design);
    NarrowSweeper* sweeper = design.narrow(run.tol > 0);
    std::optional<WorkingSet> working_set;
    if (sweeper != nullptr && options.method == Method::gamp && nodes.minimises_convex())
        working_set.emplace(*iteration, *sweeper);
    AdaptiveDamping damping(options.damping, nodes.is_convex());
    Monitor monitor(*iteration);
    monitor.restart(first);
    const auto has_converged = [&] {
        return monitor.has_converged(run.tol) &&
               (!nodes.loss.is_convex() || iteration->output_gap() < std::max(10 * run.tol, 1e-12)) &&
               (!handover.is_certain() || forecast_distance(monitor.history()) < 2 * run.tol);
    };
    Status status = Status::unfinished;
    while (monitor.iterations() < run.max_iter && !handover.is_due(monitor.history())) {
        const double change = monitor.step(damping.value());
        status = change == kInfinity ? Status::diverged : Status::unfinished;
        if (status == Status::diverged) {
            if (!damping.raise(0.5)) break;
            for (double& v0 : first.between) v0 *= options.v0 ? 1 : 0.1;
            monitor.restart(first);
            if (sweeper != nullptr) sweeper->refresh();
            continue;
        }
        if (has_converged()) {
            if (!working_set || !sweeper->left_columns_out()) return monitor.finish(Status::converged);
            sweeper->refresh();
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
    Handover handover(nodes, options);
    const FieldArrays first = starting_point(nodes, options, start);
    Estimate result = pass_messages(nodes, design, first, options, handover);
    // The fixed point of rSP is only near the minimum.
    const bool is_done = result.status == Status::converged &&
                         (!options.temperature.is_zero() ||
                          (options.method != Method::rsp && have_settled(result.history.v1, run.tol)));
    if (!is_done && result.iterations() < run.max_iter && handover.is_possible()) {
        design.widen();
        // An x that never came near rest may have strayed far along a flat direction of the energy.
        const bool has_strayed = std::ranges::min(result.history.change) > 0.1;
        minimise_convex(nodes, design, run,
                        {has_strayed ? first.mean.data() : result.x.data(), result.x.size()}, result);
    }
    if (run.tol > 0 && result.status != Status::diverged &&
        shows_separation(nodes, design, result.x, run.tol))
        result.status = Status::diverged;
    return result;
}

}  // namespace cavity::glm

#include "cavity/glm/estimate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cavity/base/fail.h"
#include "cavity/base/philox.h"
#include "cavity/glm/iteration.h"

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

/// Raises the damping when the iteration blows up, oscillates or stops making progress.
class AdaptiveDamping {
  public:
    /// A non-convex problem may wander for long before it settles, so there a lack of progress means nothing.
    AdaptiveDamping(std::optional<double> fixed, bool is_convex)
        : step_(1 - fixed.value_or(is_convex ? 0 : 0.1)), is_fixed_(fixed), patience_(is_convex ? 10 : 300) {}

    Damping value() const { return {1 - step_, 1 - step_}; }

    /// Returns false if there is no more to give.
    bool raise(double factor) {
        if (is_fixed_ || step_ <= kLeastStep) return false;
        step_ = std::max(step_ * factor, kLeastStep);
        least_change_ = kInfinity;
        waited_ = swings_ = 0;
        return true;
    }

    void observe(double change, bool oscillates) {
        swings_ = oscillates ? swings_ + 1 : 0;
        waited_ = change < 0.9 * least_change_ ? 0 : waited_ + 1;
        if (waited_ == 0) least_change_ = change;
        // A small change that does not fall is mostly a slow drift, which heavy damping would only slow
        // further.
        const bool is_stuck = waited_ * squared(step_) > patience_ && (change > 0.03 || step_ > 0.6);
        if (swings_ >= 3 || is_stuck) raise(0.75);
    }

  private:
    static constexpr double kLeastStep = 0.02;

    double step_;  ///< 1 - damping.
    bool is_fixed_;
    size_t patience_;
    double least_change_ = kInfinity;
    size_t waited_ = 0, swings_ = 0;
};

}  // namespace

Estimate estimate(const Matrix& matrix, std::span<const double> y, const Loss& loss,
                  const Regularizer& regularizer, const EstimateOptions& options,
                  std::span<const double> start) {
    options.check();
    check_problem(matrix, y, loss);
    const RunOptions& run = options.run;
    Design design(matrix, wants_per_element(matrix, run.variances), run.threads);
    ProgressReporter progress(run.progress);
    Nodes nodes{design, y, loss, regularizer, options.temperature, run.threads, progress};
    FieldArrays first = starting_point(nodes, options, start);
    const auto iteration = options.method == Method::rsp ? make_rsp(nodes) : make_gasp(nodes, design);
    AdaptiveDamping damping(options.damping, nodes.is_convex());
    Monitor monitor(*iteration);
    monitor.restart(first);
    Status status = Status::unfinished;
    while (status != Status::converged && monitor.iterations() < run.max_iter) {
        const double change = monitor.step(damping.value());
        status = change == kInfinity              ? Status::diverged
                 : monitor.has_converged(run.tol) ? Status::converged
                                                  : Status::unfinished;
        if (status == Status::diverged) {
            if (!damping.raise(0.5)) break;
            for (double& v0 : first.between) v0 *= options.v0 ? 1 : 0.1;
            monitor.restart(first);
        } else {
            if (run.tol == 0 && monitor.iterations() == run.max_iter) monitor.keep();
            damping.observe(change, monitor.oscillates());
        }
    }
    return monitor.finish(status);
}

}  // namespace cavity::glm

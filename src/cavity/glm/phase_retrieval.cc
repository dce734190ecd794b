#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/glm/iteration.h"

namespace cavity::glm {

namespace {

/// Too few observations also have fixed points, x = 0 among them, at which the method knows that it has not
/// found the signal: its states have not merged at zero temperature, or its posterior is wider than its mean
/// is long.
Status judge_fixed_point(const Iteration& iteration) {
    const FieldArrays& x = iteration.variables;
    const size_t n = iteration.nodes.design.unknowns();
    const auto spread = [&](size_t i) {
        return iteration.nodes.temperature.is_zero() ? 100 * x.between[i] : x.within[i];
    };
    return sum_over(n, spread) < dot(x.mean.data(), x.mean.data(), n) ? Status::converged
                                                                      : Status::unfinished;
}

/// Zero-temperature GASP with a large m, which needs the fewest observations. The ridge 1/m acts as a
/// Gaussian prior and guides the search; it is then dropped, for it biases the answer. Noise of a variance
/// above about 1/m makes this thrash, or hover near the signal, and then it gives up.
Status search_without_noise(Iteration& iteration, Monitor& monitor, const RunOptions& options) {
    constexpr double kM = 300, kSettled = 1e-3;
    constexpr size_t kShortestSearch = 20, kLongestSearch = 500, kLongestAttempt = 900, kPatience = 40;
    Nodes& nodes = iteration.nodes;
    bool is_searching = true;
    double least_change = kInfinity;
    nodes.temperature.s = kM;
    nodes.regularizer = Regularizer(fmt::format("l2:{}", 1 / kM));
    nodes.least_precision = 0.5 / kM;
    for (size_t t = 1, last_progress = 0; t <= std::min(kLongestAttempt, options.max_iter); ++t) {
        const double change = monitor.step({.output = 0.2});
        if (change == kInfinity) return Status::diverged;
        if (!is_searching && monitor.has_converged(options.tol)) return judge_fixed_point(iteration);
        const bool is_on_its_way = change < 0.5 && monitor.history().v0.back() > 0.05;
        if (is_on_its_way || change < 0.7 * least_change) least_change = change, last_progress = t;
        if (t > last_progress + kPatience && options.tol > 0) break;
        if (is_searching && ((t > kShortestSearch && change < kSettled) || t == kLongestSearch)) {
            is_searching = false;
            least_change = kInfinity;
            nodes.regularizer = Regularizer("none");
        }
    }
    return Status::unfinished;
}

/// Sum-product GAMP with a Gaussian prior, which is the limit of the above for large m with a noise variance
/// free to choose. It is learnt on the way: the likelihood is stationary in it where E g^2 = E Gamma.
Status search_with_noise(Iteration& iteration, Monitor& monitor, double noise, Damping damping,
                         const RunOptions& options) {
    constexpr size_t kLongestAttempt = 700;
    Nodes& nodes = iteration.nodes;
    nodes.temperature = {.beta = 1};
    nodes.least_precision = 0.5;
    for (size_t t = 1; t <= kLongestAttempt && monitor.iterations() < options.max_iter; ++t) {
        nodes.loss = Loss(fmt::format("phase:{}", 0.5 / noise));
        nodes.regularizer = Regularizer(fmt::format("l2:{}", 1 / (1 - noise)));
        const double change = monitor.step(damping);
        if (change == kInfinity) return Status::diverged;
        if (monitor.has_converged(options.tol)) return judge_fixed_point(iteration);
        // Until x has found the signal, the likelihood says little about the noise.
        if (change > 0.05) continue;
        const FieldArrays& answers = iteration.answers;
        const size_t m = nodes.y.size();
        const double precision = sum_over(m, [&](size_t row) { return answers.within[row]; });
        const double ratio = precision > 0 ? dot(answers.mean.data(), answers.mean.data(), m) / precision : 1;
        noise = std::clamp(noise * std::clamp(ratio, 0.5, 2.0), 1e-10, 0.9);
    }
    return Status::unfinished;
}

}  // namespace

Estimate phase_retrieval(const Matrix& matrix, std::span<const double> y, const RunOptions& options) {
    options.check();
    const Loss loss("phase");
    check_problem(matrix, y, loss);
    Design design(matrix, wants_per_element(matrix, options.variances), options.threads);
    const size_t n = design.unknowns();
    const double largest = std::ranges::max(y);
    if (largest == 0)
        return {Status::converged, std::vector<double>(n), std::vector<double>(n), std::vector<double>(n)};

    // In these units the entries of the signal have a mean square of 1.
    const std::span<const double> column_units = design.normalise_columns();
    const double unit =
        largest * std::sqrt(sum_over(y.size(), [&](size_t k) { return squared(y[k] / largest); }) / y.size());
    std::vector<double> magnitudes(y.begin(), y.end());
    for (double& magnitude : magnitudes) magnitude /= unit;

    NarrowSweeper* sweeper = design.narrow(options.tol > 0);
    if (sweeper != nullptr) sweeper->expect_many_sweeps();
    ProgressReporter progress(options.progress);
    Nodes nodes{design, magnitudes, loss, Regularizer("none"), {}, options.threads, progress};
    const auto iteration = make_gasp(nodes, design);
    Monitor monitor(*iteration);
    const auto restart = [&](double v0) {
        FieldArrays start(design.columns());
        draw_gaussians(options.seed, monitor.iterations(), start.mean);
        std::ranges::fill(start.between, v0);
        std::ranges::fill(start.within, 1);
        design.complete(start.at());
        monitor.restart(start);
        if (sweeper != nullptr) sweeper->refresh();
    };
    restart(1);
    Status status = search_without_noise(*iteration, monitor, options);
    for (const auto& [noise, damping] :
         {std::pair{0.05, Damping{0.2, 0}}, {0.25, {0.4, 0.4}}, {0.5, {0.7, 0.7}}}) {
        if (status == Status::converged || monitor.iterations() == options.max_iter) break;
        restart(0);
        status = search_with_noise(*iteration, monitor, noise, damping, options);
    }

    Estimate result = monitor.finish(status);
    for (size_t i = 0; i < n; ++i) {
        result.x[i] *= unit * column_units[i];
        result.v0[i] *= squared(unit * column_units[i]);
        result.v1[i] *= squared((result.temperature.is_zero() ? 1 : unit) * column_units[i]);
    }
    return result;
}

}  // namespace cavity::glm

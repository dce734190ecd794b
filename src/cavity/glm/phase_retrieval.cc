#include <algorithm>
#include <cmath>
#include <numbers>

#include "cavity/base/fail.h"
#include "cavity/glm/sign_search.h"

namespace cavity::glm {

namespace {

/// Whether signs that have nothing to do with the signal are unlikely to fit this well. There are 2^(M - 1)
/// sets of them. The squared misfit of each has the law Beta((M - N) / 2, N / 2), whose tail Chernoff's bound
/// gives.
bool is_beyond_chance(double misfit, size_t m, size_t n) {
    constexpr double kChance = 1e-3;
    const double expected = 1 - static_cast<double>(n) / m, found = squared(misfit) + squared(kEpsilon);
    if (!(found < expected)) return false;
    const double divergence =
        expected * std::log(expected / found) + (1 - expected) * std::log((1 - expected) / (1 - found));
    return (m - 1) * std::numbers::ln2 - m * divergence / 2 < std::log(kChance);
}

/// Works in units that give y and the entries of the signal a mean square of 1.
///
/// A wrong fixed point of noiseless data looks like the right one of noisy data. So a fit that leaves a
/// misfit is accepted only after several searches for an exact one have failed.
class Retrieval {
  public:
    Retrieval(Nodes& nodes, Design& design, const RunOptions& options)
        : nodes_(nodes),
          design_(design),
          options_(options),
          column_units_(design.normalise_columns()),
          m_(design.observations()),
          n_(design.unknowns() - std::ranges::count(column_units_, 0.0)),
          sweeper_(design.narrow(options.tol > 0)),
          iteration_(make_gasp(nodes, design)),
          monitor_(*iteration_) {
        if (sweeper_ != nullptr) sweeper_->expect_many_sweeps();
    }

    /// The result is for the matrix as it was given.
    Estimate run() {
        constexpr std::array<std::pair<double, Damping>, 3> kNoises = {
            {{0.05, {0.2, 0}}, {0.25, {0.4, 0.4}}, {0.1, {0.7, 0.7}}}};
        const auto is_over = [&] { return is_exact() || monitor_.iterations() == options_.max_iter; };
        size_t searches = 0;
        for (; !is_over() && !(is_credible(searches) && (is_clear() || searches >= kMostSearches));
             ++searches) {
            const bool is_fixed_point = search_without_noise();
            consider(measured(monitor_.present(), std::nullopt), is_fixed_point);
            if (is_over() || is_significant() || (is_clear() && has_tried_noise_)) continue;
            const auto [noise, damping] = kNoises[searches % kNoises.size()];
            try_with_noise(noise, damping);
        }
        const bool has_converged = is_exact() ? is_significant() : is_credible(searches);
        Estimate result = monitor_.finish(Status::unfinished);
        History history = std::move(result.history);
        result = best_ ? *best_ : measured(std::move(result), std::nullopt);
        result.history = std::move(history);
        result.status = has_converged ? Status::converged : Status::unfinished;
        return result;
    }

  private:
    static constexpr size_t kMostSearches = 8;  ///< For a fit that is credible, but not clear.

    double exact_misfit() const { return std::max(10 * options_.tol, 1e-12); }
    bool is_exact() const { return best_ && *best_->misfit <= exact_misfit(); }
    bool is_significant() const { return best_ && is_beyond_chance(*best_->misfit, m_, n_); }
    /// With two observations for each unknown, a few searches do not miss an exact fit.
    bool is_clear(const Estimate& fit) const { return m_ >= 2 * n_ || is_beyond_chance(*fit.misfit, m_, n_); }
    bool is_clear() const { return best_ && is_clear(*best_); }

    /// With 1.5 they seldom do, but the fit must then leave at most half of what random signs would.
    bool is_credible(size_t searches) const {
        if (is_significant()) return searches >= 2;
        if (!best_ || searches < 3) return false;
        return is_clear() || (2 * m_ >= 3 * n_ && 4 * squared(*best_->misfit) * m_ < m_ - n_);
    }

    void restart(double v0) {
        FieldArrays start(design_.columns());
        draw_gaussians(options_.seed, monitor_.iterations(), start.mean);
        std::ranges::fill(start.between, v0);
        std::ranges::fill(start.within, 1);
        design_.complete(start.at());
        monitor_.restart(start);
        if (sweeper_ != nullptr) sweeper_->refresh();
    }

    /// Too few observations also have fixed points, x = 0 among them, at which the method knows that it has
    /// not found the signal: its states have not merged at zero temperature, or its posterior is wider than
    /// its mean is long.
    bool is_informative() const {
        const FieldArrays& x = iteration_->variables;
        const size_t n = design_.unknowns();
        const auto spread = [&](size_t i) {
            return nodes_.temperature.is_zero() ? 100 * x.between[i] : x.within[i];
        };
        return sum_over(n, spread) < dot(x.mean.data(), x.mean.data(), n);
    }

    /// Zero-temperature GASP with a large m, which needs the fewest observations. The ridge 1/m acts as a
    /// Gaussian prior and guides the search; it is then dropped, for it biases the answer. Noise of a
    /// variance above about 1/m makes this thrash, or hover near the signal, and then it gives up. Returns
    /// whether it found a fixed point.
    bool search_without_noise() {
        constexpr double kM = 300, kSettled = 1e-3;
        constexpr size_t kShortestSearch = 20, kLongestSearch = 500, kLongestAttempt = 900, kPatience = 40;
        nodes_.temperature = {.s = kM};
        nodes_.loss = Loss("phase");
        nodes_.regularizer = Regularizer(fmt::format("l2:{}", 1 / kM));
        nodes_.least_precision = 0.5 / kM;
        restart(1);
        bool is_searching = true;
        double least_change = kInfinity;
        for (size_t t = 1, last_progress = 0;
             t <= kLongestAttempt && monitor_.iterations() < options_.max_iter; ++t) {
            const double change = monitor_.step({.output = 0.2});
            if (change == kInfinity) break;
            if (!is_searching && monitor_.has_converged(options_.tol)) return is_informative();
            const bool is_on_its_way = change < 0.5 && monitor_.history().v0.back() > 0.05;
            if (is_on_its_way || change < 0.7 * least_change) least_change = change, last_progress = t;
            if (t > last_progress + kPatience && options_.tol > 0) break;
            if (is_searching && ((t > kShortestSearch && change < kSettled) || t == kLongestSearch)) {
                is_searching = false;
                least_change = kInfinity;
                nodes_.regularizer = Regularizer("none");
            }
        }
        return false;
    }

    /// Sum-product GAMP with a Gaussian prior, which is the limit of the above for large m with a noise
    /// variance free to choose. It is learnt on the way: the likelihood is stationary in it where E g^2 = E
    /// Gamma.
    bool search_with_noise(double& noise, Damping damping) {
        constexpr size_t kLongestAttempt = 700;
        nodes_.temperature = {.beta = 1};
        nodes_.least_precision = 0.5;
        restart(0);
        for (size_t t = 1; t <= kLongestAttempt && monitor_.iterations() < options_.max_iter; ++t) {
            nodes_.loss = Loss(fmt::format("phase:{}", 0.5 / noise));
            nodes_.regularizer = Regularizer(fmt::format("l2:{}", 1 / (1 - noise)));
            const double change = monitor_.step(damping);
            if (change == kInfinity) break;
            if (monitor_.has_converged(options_.tol)) return is_informative();
            // Until x has found the signal, the likelihood says little about the noise.
            if (change > 0.05) continue;
            const FieldArrays& answers = iteration_->answers;
            const double precision = sum_over(m_, [&](size_t row) { return answers.within[row]; });
            const double ratio =
                precision > 0 ? dot(answers.mean.data(), answers.mean.data(), m_) / precision : 1;
            noise = std::clamp(noise * std::clamp(ratio, 0.5, 2.0), 1e-10, 0.9);
        }
        return false;
    }

    double misfit_of(std::span<const double> x) const {
        std::vector<double> z(m_);
        design_.multiply(false, x.data(), z.data());
        return std::sqrt(sum_over(m_, [&](size_t k) { return squared(nodes_.y[k] - std::abs(z[k])); }) / m_);
    }

    /// A fit by least squares leaves M - N degrees of freedom to the noise.
    double noise_of(double misfit) const {
        return misfit <= exact_misfit() || m_ <= n_ ? 0
                                                    : misfit * std::sqrt(m_ / static_cast<double>(m_ - n_));
    }

    /// Undoes the columns' units, and adds the misfit and the noise.
    Estimate measured(Estimate iterate, std::optional<double> learnt_noise) const {
        for (size_t i = 0; i < iterate.x.size(); ++i) {
            iterate.x[i] *= column_units_[i];
            iterate.v0[i] *= squared(column_units_[i]);
            iterate.v1[i] *= squared(column_units_[i]);
        }
        iterate.misfit = misfit_of(iterate.x);
        iterate.noise =
            *iterate.misfit <= exact_misfit() ? 0 : learnt_noise.value_or(noise_of(*iterate.misfit));
        return iterate;
    }

    /// For an x from least squares on signed observations, with GAMP's variances for that.
    Estimate fitted(std::vector<double> x) const {
        const double misfit = misfit_of(x);
        std::vector<double> v1;
        for (const double unit : column_units_) v1.push_back(squared(unit) * n_ / (2 * (m_ - n_)));
        return {.x = std::move(x),
                .v0 = std::vector<double>(v1.size()),
                .v1 = v1,
                .misfit = misfit,
                .noise = noise_of(misfit)};
    }

    /// Takes the signs of A x, fits x to them, and so on until they repeat, at a local minimum of the misfit.
    bool descend(std::vector<double>& x) const {
        constexpr size_t kMostFits = 30;
        std::vector<double> targets(m_), last;
        for (size_t fits = 0; fits < kMostFits; ++fits, last = targets) {
            design_.multiply(false, x.data(), targets.data());
            for (size_t k = 0; k < m_; ++k) targets[k] = std::copysign(nodes_.y[k], targets[k]);
            if (targets == last) return true;
            nodes_.poll();
            Estimate fit = estimate(design_.matrix(), targets, Loss("square"), Regularizer("none"),
                                    {.run = options_}, x);
            if (fit.status != Status::converged) break;
            x = std::move(fit.x);
        }
        return false;
    }

    /// On a small problem, sum-product GAMP may circle its fixed point for ever. A local minimum then stands
    /// in.
    void try_with_noise(double noise, Damping damping) {
        has_tried_noise_ = true;
        const bool is_fixed_point = search_with_noise(noise, damping);
        Estimate found = measured(monitor_.present(), std::sqrt(noise));
        const bool is_circling =
            !is_fixed_point && monitor_.history().change.back() < 0.3 && is_informative();
        if (is_circling && !best_ && m_ > n_ && options_.tol > 0 && descend(found.x)) {
            found = fitted(found.x);
            return consider(found, is_clear(found));
        }
        consider(found, is_fixed_point);
    }

    /// Keeps the fixed point with the least misfit, or a far better fit that flipping signs finds from
    /// `found`.
    void consider(const Estimate& found, bool is_fixed_point) {
        if (is_fixed_point && (!best_ || *found.misfit < *best_->misfit)) best_ = found;
        if (is_exact() || m_ <= n_ || m_ > SignSearch::kMostRows || options_.tol == 0) return;
        if (!sign_search_) sign_search_.emplace(nodes_);
        Estimate fit = fitted(sign_search_->improve(found.x, options_.seed));
        const bool is_far_better = best_ && 3 * *fit.misfit < *best_->misfit && is_clear(fit);
        if (*fit.misfit <= exact_misfit() || is_far_better) best_ = std::move(fit);
    }

    Nodes& nodes_;
    Design& design_;
    const RunOptions& options_;
    const std::span<const double> column_units_;
    const size_t m_;
    const size_t n_;  ///< Without the empty columns.
    NarrowSweeper* const sweeper_;
    const std::unique_ptr<Iteration> iteration_;
    Monitor monitor_;
    std::optional<SignSearch> sign_search_;
    std::optional<Estimate> best_;
    bool has_tried_noise_ = false;
};

}  // namespace

Estimate phase_retrieval(const Matrix& matrix, std::span<const double> y, const RunOptions& options) {
    options.check();
    const Loss loss("phase");
    check_problem(matrix, y, loss);
    Design design(matrix, wants_per_element(matrix, options.variances), options.threads);
    const double largest = std::ranges::max(y);
    if (largest == 0) {
        const std::vector<double> zeros(design.unknowns());
        return {.status = Status::converged, .x = zeros, .v0 = zeros, .v1 = zeros, .misfit = 0, .noise = 0};
    }
    const double unit =
        largest * std::sqrt(sum_over(y.size(), [&](size_t k) { return squared(y[k] / largest); }) / y.size());
    std::vector<double> magnitudes(y.begin(), y.end());
    for (double& magnitude : magnitudes) magnitude /= unit;

    ProgressReporter progress(options.progress);
    Nodes nodes{design, magnitudes, loss, Regularizer("none"), {}, options.threads, progress};
    Estimate result = Retrieval(nodes, design, options).run();
    for (size_t i = 0; i < result.x.size(); ++i) {
        result.x[i] *= unit;
        result.v0[i] *= squared(unit);
        result.v1[i] *= result.temperature.is_zero() ? 1 : squared(unit);
    }
    *result.noise *= unit;
    return result;
}

}  // namespace cavity::glm

#include "cavity/glm/phase_search.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"

namespace cavity::glm {

namespace {

/// The first guess at the noise's variance, and the damping, of successive searches with noise.
constexpr std::array<std::pair<double, Damping>, 3> kNoises = {
    {{0.05, {0.2, 0}}, {0.25, {0.4, 0.4}}, {0.1, {0.7, 0.7}}}};

}  // namespace

PhaseMatrix::PhaseMatrix(Design& design, const RunOptions& options, ProgressReporter& progress)
    : design(design),
      options(options),
      progress(progress),
      column_units(design.normalise_columns()),
      m(design.observations()),
      n(design.unknowns() - std::ranges::count(column_units, 0.0)),
      sweeper(design.narrow(options.tol > 0)) {
    if (sweeper != nullptr) sweeper->expect_many_sweeps();
}

PhaseSearch::PhaseSearch(PhaseMatrix& matrix, std::span<const double> y, uint64_t seed)
    : matrix_(matrix),
      design_(matrix.design),
      options_(matrix.options),
      m_(matrix.m),
      n_(matrix.n),
      seed_(seed),
      nodes_{design_, y, Loss("phase"), Regularizer("none"), {}, options_.threads, matrix.progress},
      iteration_(make_gasp(nodes_, design_)),
      monitor_(*iteration_) {}

void PhaseSearch::try_without_noise() {
    const bool is_fixed_point = search_without_noise([] { return false; });
    consider(measured(monitor_.present(), std::nullopt), is_fixed_point);
}

Finder PhaseSearch::find_signs(SignTest are_right) {
    const auto has_found = [&] { return are_right({iteration_->outputs.mean.data(), m_}); };
    const bool is_fixed_point = search_without_noise(has_found);
    if (has_found()) return Finder::messages;
    const Estimate found = measured(monitor_.present(), std::nullopt);
    auto [noise, damping] = kNoises[0];
    search_with_noise(noise, damping, has_found);
    if (has_found()) return Finder::messages;
    consider(found, is_fixed_point);
    if (!best_) return Finder::none;
    std::vector<double> z(m_);
    design_.multiply(false, best_->x.data(), z.data());
    return are_right(z) ? Finder::tabu_search : Finder::none;
}

Estimate PhaseSearch::finish(Status status) {
    Estimate result = monitor_.finish(Status::unfinished);
    History history = std::move(result.history);
    result = best_ ? *best_ : measured(std::move(result), std::nullopt);
    result.history = std::move(history);
    result.status = status;
    return result;
}

void PhaseSearch::restart(double v0) {
    FieldArrays start(design_.columns());
    draw_gaussians(seed_, monitor_.iterations(), start.mean);
    std::ranges::fill(start.between, v0);
    std::ranges::fill(start.within, 1);
    design_.complete(start.at());
    monitor_.restart(start);
    if (matrix_.sweeper != nullptr) matrix_.sweeper->refresh();
}

/// Rejects the fixed points, x = 0 among them, that arise with too few observations. At those, v0 has not
/// vanished (at zero temperature), or the posterior variance exceeds the squared mean.
bool PhaseSearch::is_informative() const {
    const FieldArrays& x = iteration_->variables;
    const size_t n = design_.unknowns();
    const auto spread = [&](size_t i) {
        return nodes_.temperature.is_zero() ? 100 * x.between[i] : x.within[i];
    };
    return sum_over(n, spread) < dot(x.mean.data(), x.mean.data(), n);
}

/// Runs zero-temperature GASP with a large m, which needs the fewest observations. The ridge 1/m acts as a
/// Gaussian prior and guides the search; it is then dropped, because it biases the answer. With noise of a
/// variance above about 1/m the iteration does not settle, and gives up. Returns whether it found a fixed
/// point.
bool PhaseSearch::search_without_noise(FunctionRef<bool()> may_stop) {
    constexpr double kM = 300, kSettled = 1e-3;
    constexpr size_t kShortestSearch = 20, kLongestSearch = 500, kLongestAttempt = 900, kPatience = 40;
    nodes_.temperature = {.s = kM};
    nodes_.loss = Loss("phase");
    nodes_.regularizer = Regularizer(fmt::format("l2:{}", 1 / kM));
    nodes_.least_precision = 0.5 / kM;
    restart(1);
    bool is_searching = true;
    double least_change = kInfinity;
    for (size_t t = 1, last_progress = 0; t <= kLongestAttempt && monitor_.iterations() < options_.max_iter;
         ++t) {
        const double change = monitor_.step({.output = 0.2});
        if (change == kInfinity || may_stop()) break;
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

/// Runs sum-product GAMP with a Gaussian prior, which is the large-m limit of `search_without_noise` with a
/// free noise variance. It learns `noise` on the way: the likelihood is stationary where E g^2 = E Gamma.
bool PhaseSearch::search_with_noise(double& noise, Damping damping, FunctionRef<bool()> may_stop) {
    constexpr size_t kLongestAttempt = 700;
    nodes_.temperature = {.beta = 1};
    nodes_.least_precision = 0.5;
    restart(0);
    for (size_t t = 1; t <= kLongestAttempt && monitor_.iterations() < options_.max_iter; ++t) {
        nodes_.loss = Loss(fmt::format("phase:{}", 0.5 / noise));
        nodes_.regularizer = Regularizer(fmt::format("l2:{}", 1 / (1 - noise)));
        const double change = monitor_.step(damping);
        if (change == kInfinity || may_stop()) break;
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

double PhaseSearch::misfit_of(std::span<const double> x) const {
    std::vector<double> z(m_);
    design_.multiply(false, x.data(), z.data());
    return std::sqrt(sum_over(m_, [&](size_t k) { return squared(nodes_.y[k] - std::abs(z[k])); }) / m_);
}

/// A fit by least squares leaves M - N degrees of freedom to the noise.
double PhaseSearch::noise_of(double misfit) const {
    return misfit <= exact_misfit() || m_ <= n_ ? 0 : misfit * std::sqrt(m_ / static_cast<double>(m_ - n_));
}

/// Undoes the columns' units, and adds the misfit and the noise.
Estimate PhaseSearch::measured(Estimate iterate, std::optional<double> learnt_noise) const {
    for (size_t i = 0; i < iterate.x.size(); ++i) {
        iterate.x[i] *= matrix_.column_units[i];
        iterate.v0[i] *= squared(matrix_.column_units[i]);
        iterate.v1[i] *= squared(matrix_.column_units[i]);
    }
    iterate.misfit = misfit_of(iterate.x);
    iterate.noise = *iterate.misfit <= exact_misfit() ? 0 : learnt_noise.value_or(noise_of(*iterate.misfit));
    return iterate;
}

/// Makes an estimate of an x that least squares fitted to signed observations, with GAMP's variances.
Estimate PhaseSearch::fitted(std::vector<double> x) const {
    const double misfit = misfit_of(x);
    std::vector<double> v1;
    for (const double unit : matrix_.column_units) v1.push_back(squared(unit) * n_ / (2 * (m_ - n_)));
    return {.x = std::move(x),
            .v0 = std::vector<double>(v1.size()),
            .v1 = v1,
            .misfit = misfit,
            .noise = noise_of(misfit)};
}

/// Takes the signs of A x, fits x to them, and so on until they repeat, at a local minimum of the misfit.
bool PhaseSearch::descend(std::vector<double>& x) const {
    constexpr size_t kMostFits = 30;
    std::vector<double> targets(m_), last;
    for (size_t fits = 0; fits < kMostFits; ++fits, last = targets) {
        design_.multiply(false, x.data(), targets.data());
        for (size_t k = 0; k < m_; ++k) targets[k] = std::copysign(nodes_.y[k], targets[k]);
        if (targets == last) return true;
        nodes_.poll();
        Estimate fit =
            estimate(design_.matrix(), targets, Loss("square"), Regularizer("none"), {.run = options_}, x);
        if (fit.status != Status::converged) break;
        x = std::move(fit.x);
    }
    return false;
}

/// On a small problem, sum-product GAMP may circle its fixed point for ever. A local minimum of the misfit is
/// then used instead.
void PhaseSearch::try_with_noise(size_t attempt) {
    auto [noise, damping] = kNoises[attempt % kNoises.size()];
    const bool is_fixed_point = search_with_noise(noise, damping, [] { return false; });
    Estimate found = measured(monitor_.present(), std::sqrt(noise));
    const bool is_circling = !is_fixed_point && monitor_.history().change.back() < 0.3 && is_informative();
    if (is_circling && !best_ && m_ > n_ && options_.tol > 0 && descend(found.x))
        return consider(fitted(found.x), true);
    consider(found, is_fixed_point);
}

/// Keeps the fixed point with the least misfit, or a far better fit that flipping signs finds from
/// `found`.
void PhaseSearch::consider(const Estimate& found, bool is_fixed_point) {
    if (is_fixed_point && (!best_ || *found.misfit < *best_->misfit)) best_ = found;
    if (is_exact() || m_ <= n_ || m_ > SignSearch::kMostRows || options_.tol == 0) return;
    if (!matrix_.sign_search) matrix_.sign_search.emplace(nodes_);
    Estimate fit = fitted(matrix_.sign_search->improve(nodes_, found.x, seed_, best_signs_));
    const bool is_far_better = best_ && 3 * *fit.misfit < *best_->misfit;
    if (*fit.misfit <= exact_misfit() || is_far_better) best_ = std::move(fit);
}

}  // namespace cavity::glm

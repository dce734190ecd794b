// A wrong fixed point of noiseless data looks like the right one of noisy data. So a misfit is put down to
// noise only if the search that failed to fit y exactly does fit noiseless magnitudes on the same matrix.

#include <algorithm>
#include <cmath>

#include "cavity/glm/phase_uniqueness.h"

namespace cavity::glm {

namespace {

/// Plants a random signal, searches for it once, and returns the stage that found the signs of A x. Wrong
/// signs are allowed on rows too small to cause more than `kShareOfMisfit` of `misfit`.
Finder search_planted_signal(PhaseMatrix& matrix, size_t trial, double misfit) {
    constexpr double kShareOfMisfit = 0.02;
    const std::vector<double> z = random_image(matrix, trial);
    std::vector<double> y(z.size());
    std::ranges::transform(z, y.begin(), [](double value) { return std::abs(value); });
    return PhaseSearch(matrix, y, matrix.options.seed + 1 + trial)
        .find_signs([&](std::span<const double> found) {
            const auto weight_against = [&](double sign) {
                return sum_over(z.size(),
                                [&](size_t k) { return sign * found[k] * z[k] > 0 ? 0 : squared(z[k]); });
            };
            return std::min(weight_against(1), weight_against(-1)) <=
                   z.size() * squared(kShareOfMisfit * misfit);
        });
}

/// Runs Wald's sequential test on planted signals. Where the tabu search has to help, some signals are far
/// harder than others, so its successes score less. A search that finds half of the signals passes under 1
/// time in 200, and so does one that finds 4 in 5 with that help.
bool is_search_reliable(PhaseMatrix& matrix, double misfit) {
    constexpr int kPass = 24, kFail = -30;
    int score = 0;
    for (size_t trial = 0; score > kFail && score < kPass; ++trial) {
        const Finder finder = search_planted_signal(matrix, trial, misfit);
        score += finder == Finder::messages ? 3 : finder == Finder::tabu_search ? 1 : -20;
    }
    return score >= kPass;
}

Estimate retrieve(PhaseMatrix& matrix, std::span<const double> y) {
    constexpr size_t kLeastSearches = 2;  // y gets at least this many searches; a planted signal gets one.
    const PhaseUniqueness uniqueness(matrix);
    PhaseSearch search(matrix, y, matrix.options.seed);
    const auto has_fit = [&] { return search.best() && uniqueness.has_enough_rows(*search.best()->misfit); };
    bool may_be_noise = true;
    size_t searches = 0;
    while (!search.is_over()) {
        search.try_without_noise();
        if (!search.is_over() && (searches == 0 || !has_fit())) search.try_with_noise(searches);
        if (++searches < kLeastSearches || !may_be_noise || search.is_exact() || !has_fit()) continue;
        may_be_noise = is_search_reliable(matrix, *search.best()->misfit);
        if (may_be_noise) return search.finish(Status::converged);
    }
    if (!search.is_exact() || !has_fit()) return search.finish(Status::unfinished);
    // `has_free_signs` costs half as much as a search, so it runs only where there is a hint of them.
    const bool is_suspect = searches > 1 || matrix.sign_search || uniqueness.shows_structure();
    return search.finish(is_suspect && uniqueness.has_free_signs() ? Status::unfinished : Status::converged);
}

}  // namespace

Estimate phase_retrieval(const Matrix& matrix, std::span<const double> y, const RunOptions& options) {
    options.check();
    check_problem(matrix, y, Loss("phase"));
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
    PhaseMatrix shared(design, options, progress);
    Estimate result = retrieve(shared, magnitudes);
    for (size_t i = 0; i < result.x.size(); ++i) {
        result.x[i] *= unit;
        result.v0[i] *= squared(unit);
        result.v1[i] *= result.temperature.is_zero() ? 1 : squared(unit);
    }
    *result.noise *= unit;
    return result;
}

}  // namespace cavity::glm

#include "cavity/codes/analysis/threshold.h"

#include <algorithm>
#include <cmath>

#include "cavity/codes/analysis/capacity.h"
#include "cavity/codes/analysis/evolution.h"
#include "cavity/schedule/spectral_bounds.h"

namespace cavity {

using namespace codes;

namespace {

/// The recursion for B when it starts from perfect decoding. A variable of degree 1 still sends only what it
/// received.
Evolution<Erasure> perfect_decoding(const Ensemble& ensemble, double channel_bhattacharyya) {
    Evolution<Erasure> evolution(ensemble, {ChannelKind::bec, channel_bhattacharyya});
    std::ranges::fill(evolution.to_variables, Erasure{});
    for (int i = 0; i < 4; ++i) {
        evolution.update_variables();
        evolution.update_checks();
    }
    return evolution;
}

/// Whether small errors die out: the spectral radius of that recursion, made linear, is below 1. For degree
/// distributions it is B lambda'(0) rho'(1).
bool is_stable(const Ensemble& ensemble, double channel_bhattacharyya) {
    Evolution<Erasure> evolution = perfect_decoding(ensemble, channel_bhattacharyya);
    const std::vector<Erasure> perfect = evolution.to_variables;
    const auto multiply = [&](std::span<const double> errors, std::span<double> next) {
        for (size_t type = 0; type < errors.size(); ++type) {
            evolution.to_variables[type] = {perfect[type].p, errors[type]};
        }
        evolution.update_variables();
        evolution.update_checks();
        std::ranges::transform(evolution.to_variables, next.begin(), &Erasure::slope);
    };
    const SpectralBounds radius = schedule::bound_spectral_radius(
        ensemble.edge_types, multiply, {.tolerance = 0.5, .threshold = 1, .max_products = 200});
    return radius.lower + radius.upper < 2;
}

/// Bisects on the noise. The messages at which decoding stalled are a valid start on any quieter channel,
/// which saves iterations.
template <typename Message>
std::optional<double> search_threshold(const Ensemble& ensemble, const NoisyChannel& noisy,
                                       const ProgressCallback& progress) {
    const double tolerance = evolution_tolerance(ensemble, noisy.kind);
    ProgressReporter reporter(progress);
    double iterations = 0;
    Evolution<Message> stalled(ensemble, noisy);
    const auto converges = [&](double noise) {
        Evolution<Message> trial = stalled;
        trial.set_channel({noisy.kind, noise});
        if (trial.converges(tolerance, [&] { reporter.report({"iterations", ++iterations, 0}); }))
            return true;
        stalled = std::move(trial);
        return false;
    };
    double low = noisy.noise, high = low;
    for (double entropy = 1 - capacity(noisy); !converges(low);) {
        high = low;
        entropy /= 10;
        const NoisyChannel quieter = channel_with_capacity(noisy.kind, 1 - entropy);
        // With an error floor, a quiet enough channel would meet the goal without the errors ever vanishing.
        if (entropy < 1e-6 ||
            perfect_decoding(ensemble, bhattacharyya(quieter)).error_bound() > kEvolutionGoal)
            return std::nullopt;
        low = quieter.noise;
    }
    while (high - low > 2 * tolerance * high) {
        const double middle = (low + high) / 2;
        (converges(middle) ? low : high) = middle;
    }
    return (low + high) / 2;
}

}  // namespace

double Threshold::gap() const {
    return std::abs(level_of(channel, rate) - level_of(shannon_limit, rate));
}

double evolution_tolerance(const Ensemble& ensemble, ChannelKind kind) {
    return ensemble.size() <= 40 || kind == ChannelKind::bec ? 2e-6 : 1e-4;
}

std::optional<NoisyChannel> stability_bound(const Ensemble& ensemble, ChannelKind kind) {
    // B = 1 - rate / 5 is far beyond the Shannon limit, where a bound would not matter.
    if (is_stable(ensemble, 1 - ensemble.rate / 5)) return std::nullopt;
    const double most = noisiest_channel(ChannelKind::bec, [&](const NoisyChannel& channel) {
                            return is_stable(ensemble, channel.noise);
                        }).noise;
    return noisiest_channel(kind,
                            [&](const NoisyChannel& channel) { return bhattacharyya(channel) <= most; });
}

std::optional<Threshold> ensemble_threshold(const Ensemble& ensemble, ChannelKind kind,
                                            const ProgressCallback& progress) {
    Threshold result{.method = "density-evolution",
                     .structure = ensemble.structure,
                     .rate = ensemble.rate,
                     .shannon_limit = channel_with_capacity(kind, ensemble.rate),
                     .stability_bound = stability_bound(ensemble, kind)};
    // In a long code of the ensemble no check is redundant, so its limit is that of the design rate.
    const double design_rate = std::max(ensemble.design_rate(), ensemble.rate / 1000);
    NoisyChannel noisy = channel_with_capacity(kind, design_rate);
    if (result.stability_bound) noisy.noise = std::min(noisy.noise, result.stability_bound->noise);

    const auto search = kind == ChannelKind::bec ? search_threshold<Erasure> : search_threshold<Density>;
    const std::optional<double> noise = search(ensemble, noisy, progress);
    if (!noise) return std::nullopt;
    result.channel = {kind, *noise};
    return result;
}

}  // namespace cavity

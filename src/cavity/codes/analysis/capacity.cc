#include "cavity/codes/analysis/capacity.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "cavity/base/fail.h"

namespace cavity::codes {

namespace {

constexpr double kSureLlr = std::numeric_limits<double>::infinity();

/// Tabulates |LLR| up to `top` by the midpoint rule on l = top u^2. `density` is that of the LLR at l > 0,
/// and need not be normalised.
std::vector<Magnitude> tabulate_magnitudes(double top, FunctionRef<double(double)> density) {
    constexpr int kPoints = 1000;
    std::vector<Magnitude> magnitudes;
    double total = 0;
    for (int i = 0; i < kPoints; ++i) {
        const double u = (i + 0.5) / kPoints, llr = top * u * u;
        magnitudes.push_back({llr, u * density(llr) * (1 + std::exp(-llr))});
        total += magnitudes.back().mass;
    }
    for (Magnitude& magnitude : magnitudes) magnitude.mass /= total;
    return magnitudes;
}

}  // namespace

void require_memoryless(ChannelKind kind) {
    if (kind != ChannelKind::block_fading) return;
    fail(
        "block-fading has no threshold or EXIT chart: some frames fade too deeply however long the code is. "
        "Simulate it, or take rayleigh, its limit for many blocks");
}

std::vector<Magnitude> llr_magnitudes(const NoisyChannel& channel) {
    const double p = channel.noise, variance = p * p;
    if (channel.kind == ChannelKind::bec) return {{0, p}, {kSureLlr, 1 - p}};
    if (channel.kind == ChannelKind::bsc) return {{std::abs(std::log((1 - p) / p)), 1}};
    if (variance < 1e-12) return {{kSureLlr, 1}};
    if (variance > 1e12) return {{0, 1}};
    if (channel.kind == ChannelKind::rayleigh) {
        const double decay = (std::sqrt(1 + 2 * variance) - 1) / 2;
        return tabulate_magnitudes(25 / decay, [&](double llr) { return std::exp(-decay * llr); });
    }
    const double mean = 2 / variance;
    if (mean > 500) return {{kSureLlr, 1}};
    return tabulate_magnitudes(mean + 8 * std::sqrt(2 * mean), [&](double llr) {
        return std::exp(-(llr - mean) * (llr - mean) / (4 * mean));
    });
}

double information_at(double magnitude) {
    if (magnitude > 100) return 1;
    const double odds = std::exp(-magnitude);
    return 1 - (std::log1p(odds) + magnitude * odds / (1 + odds)) / std::numbers::ln2;
}

double capacity(const NoisyChannel& channel) {
    double bits = 0;
    for (const auto [llr, mass] : llr_magnitudes(channel)) bits += mass * information_at(llr);
    return bits;
}

double bhattacharyya(const NoisyChannel& channel) {
    require_memoryless(channel.kind);
    const double p = channel.noise;
    if (channel.kind == ChannelKind::bec) return p;
    if (channel.kind == ChannelKind::bsc) return 2 * std::sqrt(p * (1 - p));
    const double snr = 1 / (2 * p * p);
    return channel.kind == ChannelKind::awgn ? std::exp(-snr) : 1 / (1 + snr);
}

NoisyChannel noisiest_channel(ChannelKind kind, FunctionRef<bool(const NoisyChannel&)> holds) {
    double low = is_binary(kind) ? 1e-12 : 1e-4;
    double high = kind == ChannelKind::bsc ? 0.5 : kind == ChannelKind::bec ? 1 : 1e4;
    while (high > low * (1 + 1e-9)) {
        const double middle = std::sqrt(low * high);
        (holds({kind, middle}) ? low : high) = middle;
    }
    return {kind, low};
}

NoisyChannel channel_with_capacity(ChannelKind kind, double bits) {
    if (kind == ChannelKind::bec) return {kind, 1 - bits};
    return noisiest_channel(kind, [&](const NoisyChannel& channel) { return capacity(channel) >= bits; });
}

NoisyChannel a_priori_channel(ChannelKind kind, double bits) {
    const bool erases = kind == ChannelKind::bec || bits == 0 || bits == 1;
    return channel_with_capacity(erases ? ChannelKind::bec : ChannelKind::awgn, bits);
}

}  // namespace cavity::codes

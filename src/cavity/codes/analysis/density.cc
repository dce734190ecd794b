#include "cavity/codes/analysis/density.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "cavity/codes/analysis/density_grid.h"

namespace cavity::codes {

namespace {

/// B for the single magnitude `llr`.
double bhattacharyya_at(double llr) {
    return 1 / std::cosh(llr / 2);
}

/// The quantity that rounding to the grid preserves at a check: the entropy plus B / 4. The entropy alone
/// puts thresholds a little high, and B alone puts them four times as far too low.
double uncertainty_at(double llr) {
    return 1 - information_at(llr) + bhattacharyya_at(llr) / 4;
}

/// The share of a mass at `llr` that goes to `bin`, such that the mean of `kept` stays as it is. Beyond the
/// last bin that is always B, and the other share goes to infinity.
double share_of_bin(double llr, size_t bin, double (*kept)(double)) {
    const double here = bin * Density::kStep;
    if (llr > here && bin + 1 == Density::kBins) return bhattacharyya_at(llr) / bhattacharyya_at(here);
    if (std::abs(llr - here) >= Density::kStep) return 0;
    const double other = kept(here + std::copysign(Density::kStep, llr - here));
    return (kept(llr) - other) / (kept(here) - other);
}

/// On AWGN, s is B times a centred normal density, whose samples on the grid have the right moments.
Density gaussian_density(const NoisyChannel& channel) {
    const double whole = bhattacharyya(channel), step = Density::kStep * channel.noise / 2;
    Density density;
    for (size_t i = 0; i < Density::kBins; ++i) {
        density.s[i] = whole * step * std::exp(-0.5 * i * i * step * step) / std::sqrt(2 * std::numbers::pi);
    }
    density.s.back() += std::max(0.0, whole - density.bhattacharyya()) / 2;
    return density;
}

void add_drop(size_t block, size_t bins, DensityGrid& grid) {
    const size_t first = grid.shares.size();
    size_t end = block;
    for (size_t j = block; j < Density::kBins; ++j) {
        for (size_t i = block; i < block + DensityGrid::kBlock; ++i) {
            const double a = i * Density::kStep, b = j * Density::kStep;
            const double llr = a + std::log1p(std::exp(-a - b)) - std::log1p(std::exp(a - b));
            const double share = i <= j && i >= bins ? share_of_bin(llr, i - bins, uncertainty_at) : 0;
            grid.shares.push_back(i == j ? share / 2 : share);
            if (share > 0) end = j + 1;
        }
    }
    grid.shares.resize(first + (end - block) * DensityGrid::kBlock);
    grid.drops.push_back({block, end, bins});
}

}  // namespace

const DensityGrid& DensityGrid::get() {
    static const DensityGrid tables = [] {
        DensityGrid grid;
        for (size_t i = 0; i < kBins; ++i) {
            grid.from_mass[i] = i == 0 ? 1 : bhattacharyya_at(i * Density::kStep) / 2;
            grid.to_mass[i] = 1 / grid.from_mass[i];
            grid.information[i] = information_at(i * Density::kStep);
        }
        for (size_t bins = 1; bins <= kMostDrop; ++bins) {
            for (size_t block = 0; block < kBins; block += kBlock) add_drop(block, bins, grid);
        }
        return grid;
    }();
    return tables;
}

Density Density::of(const NoisyChannel& channel) {
    if (channel.kind == ChannelKind::awgn && channel.noise * kStep < 1) return gaussian_density(channel);
    Density density;
    for (const auto [llr, mass] : llr_magnitudes(channel)) {
        const auto below = static_cast<size_t>(std::min(llr / kStep, kBins - 1.0));
        for (size_t bin = below; bin < std::min(below + 2, kBins); ++bin) {
            density.s[bin] +=
                mass * share_of_bin(llr, bin, bhattacharyya_at) * DensityGrid::get().from_mass[bin];
        }
    }
    return density;
}

void Density::add(double weight, const Density& other) {
    for (size_t i = 0; i < kBins; ++i) s[i] += weight * other.s[i];
}

double Density::bhattacharyya() const {
    return 2 * std::reduce(s.begin(), s.end()) - s[0];
}

double Density::information() const {
    const DensityGrid& grid = DensityGrid::get();
    double lacking = 0;
    for (size_t i = 0; i < kBins; ++i) lacking += s[i] * grid.to_mass[i] * (1 - grid.information[i]);
    return std::clamp(1 - lacking, 0.0, 1.0);
}

}  // namespace cavity::codes

#include "cavity/sampling/chain_means.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cavity/graph/weighted_means.h"

namespace cavity::sampling {

namespace {

/// Added to the variance within chains. It keeps R-hat finite, and states too rare to matter from deciding
/// it.
constexpr double kLeastVariance = 1e-3;

struct Spread {
    double mean, variance;

    explicit Spread(std::span<const double> values)
        : mean(std::reduce(values.begin(), values.end()) / values.size()), variance(0) {
        for (const double value : values) variance += (value - mean) * (value - mean) / (values.size() - 1);
    }
};

}  // namespace

ChainMeans::ChainMeans(std::span<const size_t> first_state, size_t chains)
    : first_state_(first_state), chains_(chains) {
    for (Half& half : halves_) {
        half.counts.resize(first_state.size() - 1);
        half.sums.resize(first_state.back() * chains);
    }
}

void ChainMeans::start_half(bool keeps_earlier) {
    for (const auto member : {&Half::counts, &Half::sums}) {
        std::vector<double>&earlier = halves_[0].*member, &later = halves_[1].*member;
        for (size_t i = 0; i < later.size(); ++i)
            earlier[i] = (keeps_earlier ? earlier[i] : 0) + std::exchange(later[i], 0);
    }
}

ChainMeans::Summary ChainMeans::summarise() const {
    Summary summary;
    std::vector<double> whole(chains_), split(2 * chains_), variances;
    double fewest_samples = HUGE_VAL;
    for (size_t variable = 0; variable + 1 < first_state_.size(); ++variable) {
        const double earlier = halves_[0].counts[variable], later = halves_[1].counts[variable];
        fewest_samples = std::min(fewest_samples, earlier + later);
        const bool has_halves = 2 * std::min(earlier, later) >= std::max(earlier, later);
        for (size_t state = first_state_[variable]; state < first_state_[variable + 1]; ++state) {
            for (size_t chain = 0, i = state * chains_; chain < chains_; ++chain, ++i) {
                whole[chain] = (halves_[0].sums[i] + halves_[1].sums[i]) / (earlier + later);
                split[chain] = has_halves ? halves_[0].sums[i] / earlier : 0;
                split[chains_ + chain] = has_halves ? halves_[1].sums[i] / later : 0;
            }
            const Spread of_whole(whole);
            summary.means.push_back(std::min(1.0, of_whole.mean));
            variances.push_back(of_whole.variance / chains_);

            const std::vector<double>& parts = has_halves ? split : whole;
            double within = kLeastVariance;
            for (const double p : parts) within += p * (1 - p) / parts.size();
            summary.r_hat = std::max(summary.r_hat, std::sqrt(1 + Spread(parts).variance / within));
        }
    }
    summary.standard_errors =
        graph::errors_of_frequencies(summary.means, std::move(variances), chains_, fewest_samples);
    return summary;
}

}  // namespace cavity::sampling

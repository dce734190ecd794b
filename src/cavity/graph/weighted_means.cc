#include "cavity/graph/weighted_means.h"

#include <algorithm>
#include <utility>

namespace cavity::graph {

void WeightedMeans::make_room_for(double log_weight) {
    if (log_weight <= log_unit_) return;
    const double ratio = std::exp(std::exchange(log_unit_, log_weight) - log_weight);
    w_ *= ratio;
    ww_ *= ratio * ratio;
    for (Sums& sums : sums_) sums = {sums.wf * ratio, sums.wwf * ratio * ratio, sums.wwff * ratio * ratio};
}

double WeightedMeans::add_draw(double log_weight) {
    ++draws_;
    const double weight = log_weight == kLogZero ? 0 : std::exp(log_weight - log_unit_);
    w_ += weight;
    ww_ += weight * weight;
    return weight;
}

double WeightedMeans::log_total_error() const {
    if (draws_ < 3)
        return 1;  // So few cannot show the spread. This is the error where one draw outweighs many.
    return std::sqrt(std::max(0.0, 1 / effective_draws() - 1.0 / draws_));
}

std::vector<double> WeightedMeans::means() const {
    std::vector<double> means(sums_.size());
    std::ranges::transform(sums_, means.begin(),
                           [&](const Sums& sums) { return std::min(1.0, sums.wf / w_); });
    return means;
}

std::vector<double> WeightedMeans::standard_errors(double counted) const {
    // Bessel's correction for weighted draws. Four effective draws or fewer cannot show the spread.
    const double freedom = 1 - 1 / effective_draws();
    if (!(freedom > 0.75)) return std::vector(sums_.size(), kUnknownError);
    std::vector<double> variances(sums_.size());
    std::ranges::transform(sums_, variances.begin(), [&](const Sums& sums) {
        const double mean = sums.wf / w_;
        return std::max(0.0, sums.wwff - 2 * mean * sums.wwf + mean * mean * ww_) / (freedom * w_ * w_);
    });
    return errors_of_frequencies(means(), std::move(variances), effective_draws(), counted);
}

std::vector<double> errors_of_frequencies(std::span<const double> means, std::vector<double> variances,
                                          double independent, double counted) {
    const double least_lump = 1 / (independent * counted);
    double lump = least_lump;
    for (size_t i = 0; i < means.size(); ++i)
        lump = std::max(lump, variances[i] / (means[i] * (1 - means[i]) + least_lump));
    lump = std::min(lump, 1 / independent);
    for (double& variance : variances) variance = std::min(kUnknownError, std::sqrt(variance + lump * lump));
    return variances;
}

}  // namespace cavity::graph

#include "cavity/codes/analysis/measured_information.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "cavity/codes/analysis/capacity.h"

namespace cavity::codes {

namespace {

/// Averages `function` over a histogram of the LLRs. Rounding to its bins causes an error of about 1e-6.
double mean_over_llrs(std::span<const float> llrs, double (*function)(double)) {
    constexpr int kBinsPerNat = 64, kReach = 24;
    std::array<uint32_t, 2 * kReach * kBinsPerNat + 1> counts = {};
    for (const float llr : llrs) {
        const float place = (std::clamp<float>(llr, -kReach, kReach) + kReach) * kBinsPerNat;
        ++counts[static_cast<int>(place + 0.5F)];  // NOLINT(bugprone-incorrect-roundings): it is positive.
    }
    double sum = 0;
    for (size_t bin = 0; bin < counts.size(); ++bin) {
        if (counts[bin] > 0) sum += counts[bin] * function(static_cast<double>(bin) / kBinsPerNat - kReach);
    }
    return sum / static_cast<double>(llrs.size());
}

}  // namespace

double measured_information(std::span<const float> llrs) {
    return mean_over_llrs(llrs,
                          [](double llr) { return 1 - std::log1p(std::exp(-llr)) / std::numbers::ln2; });
}

double claimed_information(std::span<const float> llrs) {
    return mean_over_llrs(llrs, [](double llr) { return information_at(std::abs(llr)); });
}

}  // namespace cavity::codes

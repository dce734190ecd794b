#include "cavity/glm/truncated_gaussian.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cavity/glm/channel.h"
#include "cavity/glm/vectors.h"

namespace cavity::glm {

namespace {

Truncated upper_tail(double low) {
    constexpr double kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    if (low < -9) return {0, 0, 1};
    if (low < 6) {
        const double mass = std::erfc(low / std::numbers::sqrt2) / 2;
        const double mean = kPeak * std::exp(-low * low / 2) / mass;
        return {std::log(mass), mean, 1 - mean * (mean - low)};
    }
    // Laplace's continued fraction: mean = low + 1/(low + 2/(low + 3/...)).
    double rest = 0;
    for (int k = low < 12 ? 22 : 11; k > 1; --k) rest = k / (low + rest);
    const double excess = 1 / (low + rest);
    return {std::log(kPeak / (low + excess)) - low * low / 2, low + excess, excess * (rest - excess)};
}

}  // namespace

Truncated truncate_gaussian(double low, double high) {
    if (low + high < 0) {
        const Truncated mirrored = truncate_gaussian(-high, -low);
        return {mirrored.log_mass, -mirrored.mean, mirrored.variance};
    }
    const Truncated whole = upper_tail(low);
    if (high == kInfinity) return whole;
    const Truncated cut = upper_tail(high);
    const double share = std::exp(cut.log_mass - whole.log_mass);
    if (!(share < 1)) return {-kInfinity, low, 0};
    const double odds = share / (1 - share), gap = cut.mean - whole.mean;
    const double variance = whole.variance + odds * (whole.variance - cut.variance - (1 + odds) * gap * gap);
    return {whole.log_mass + std::log1p(-share), std::clamp(whole.mean - odds * gap, low, high),
            std::clamp(variance, 0.0, squared(high - low) / 4)};
}

}  // namespace cavity::glm

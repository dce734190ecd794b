#include "cavity/gaussian/growth_rate.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/float_environment.h"
#include "cavity/base/philox.h"
#include "cavity/gaussian/walk_radius.h"

namespace cavity::gaussian {

namespace {

constexpr size_t kLargestToSquare = 160;
const double log_allowance = std::log(1e9);

/// M^k, or M^k x, as a unit vector and the logarithm of its length.
struct ScaledPower {
    Buffer<double> entries, spare;
    double log_norm = 0;

    void take_spare() {
        double square = 0;
        for (const double entry : spare) square += entry * entry;
        const double norm = std::sqrt(square), inverse = norm > 0 ? 1 / norm : 0;
        entries.resize(spare.size());
        for (size_t i = 0; i < spare.size(); ++i) entries[i] = spare[i] * inverse;
        log_norm += std::log(norm);
    }

    void square(size_t size) {
        std::ranges::fill(spare, 0);
        for (size_t i = 0; i < size; ++i) {
            for (size_t k = 0; k < size; ++k) {
                const double weight = entries[i * size + k];
                if (weight == 0) continue;
                for (size_t j = 0; j < size; ++j) spare[i * size + j] += weight * entries[k * size + j];
            }
        }
        log_norm *= 2;
        take_spare();
    }
};

}  // namespace

SpectralBounds bound_growth_rate(size_t size,
                                 FunctionRef<void(std::span<const double>, std::span<double>)> multiply,
                                 const GrowthSearch& search, ProgressReporter& reporter) {
    if (size == 0) return {0, 0};
    [[maybe_unused]] const FlushSubnormals flushed;
    const bool squares = size <= kLargestToSquare;
    ScaledPower power{.spare = Buffer<double>(squares ? size * size : size)};
    Buffer<double> start(size, 0.0);
    if (squares) {
        for (size_t i = 0; i < size; ++i) {
            start[i] = 1;
            multiply(start, std::span(power.spare).subspan(i * size, size));
            start[i] = 0;
        }
    } else {
        RandomStream random(search.seed, 0);
        for (double& entry : start) entry = 2 * random.uniform() - 1;
        multiply(start, power.spare);
    }
    power.take_spare();

    // About 0.1 s once the side of 1 is known, and 1 s until then.
    const double steps_once_decided = squares ? 0x1p30 : std::max(2e7 / size, 32.0);
    const double most_steps = squares ? 0x1p30 : std::max(2e8 / size, 256.0);
    SpectralBounds bounds = search.known;
    for (size_t half = 1; half < (straddles_one(bounds) ? most_steps : steps_once_decided); half *= 2) {
        const double before = power.log_norm;
        if (squares) power.square(size);
        for (size_t step = 0; !squares && step < half; ++step) {
            if (step % (1 + 10'000 / size) == 0)
                reporter.report({"products", static_cast<double>(half + step), 0});
            multiply(power.entries, power.spare);
            power.take_spare();
        }
        if (!std::isfinite(power.log_norm)) break;
        bounds.upper = std::min(bounds.upper, std::exp((power.log_norm + log_allowance) / (2 * half)));
        bounds.lower = std::exp((power.log_norm - before - log_allowance) / half);
        bounds.lower = std::min(std::max(bounds.lower, search.known.lower), bounds.upper);
        if (half >= 64 && !straddles_one(bounds) && bounds.upper - bounds.lower <= search.tolerance) break;
    }
    return bounds;
}

}  // namespace cavity::gaussian

#include "cavity/gaussian/refinement.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cavity::gaussian {

Refinement refine(const Factor& factor, std::span<const double> diagonal, ResidualAt residual_at,
                  RefinementGoal goal, std::span<double> x, ProgressReporter& reporter) {
    constexpr double kShareAtAStall = 1e-10;
    Buffer<double> z(x.size()), low;
    double last_energy = HUGE_VAL, last_size = HUGE_VAL;
    for (double steps = 1;; ++steps) {
        reporter.report({"refinements", steps, 0});
        Buffer<double> d = residual_at({x, low});
        factor.whiten(d, z);
        const double energy = std::transform_reduce(z.begin(), z.end(), z.begin(), 0.0);
        factor.colour(z, d);
        double size = 0, size_of_x = 0, plain_size = 0, plain_size_of_x = 0;
        for (size_t i = 0; i < x.size(); ++i) {
            const double weight = std::sqrt(diagonal[i]);
            size = std::max(size, weight * std::abs(d[i]));
            size_of_x = std::max(size_of_x, weight * std::abs(x[i]));
            plain_size = std::max(plain_size, std::abs(d[i]));
            plain_size_of_x = std::max(plain_size_of_x, std::abs(x[i]));
        }
        // The energy falls monotonically and the size need not, but the energy can overflow or underflow.
        const bool shrinks = std::isnormal(energy) ? energy < last_energy / 4 : size < last_size / 2;
        if (!shrinks) return {size <= kShareAtAStall * size_of_x || energy < goal.energy, 0};
        for (size_t i = 0; i < x.size(); ++i) {
            const double change = d[i] + (low.empty() ? 0 : low[i]), sum = x[i] + change;
            d[i] = change - (sum - x[i]);
            x[i] = sum;
        }
        if (size <= goal.share_of_x * size_of_x && plain_size <= goal.share_of_x * plain_size_of_x)
            return {true, energy};
        low = std::move(d);
        last_energy = energy;
        last_size = size;
    }
}

}  // namespace cavity::gaussian

#include "cavity/glm/separation.h"

#include <algorithm>
#include <cmath>

#include "cavity/glm/newton_system.h"

namespace cavity::glm {

namespace {

/// Whether the feeblest pull takes a variable as far as it likes in the direction of `sign`.
bool is_flat_towards(const Regularizer& regularizer, double sign) {
    constexpr double kFeeble = 1e-100;
    FieldArrays pull(1), variable(1);
    pull.mean[0] = sign * kFeeble;
    pull.within[0] = kFeeble;
    regularizer.evaluate({{}, 1, nullptr, pull.at(), variable.at()});
    return sign * variable.mean[0] > 0.5;
}

/// 1 for each row whose loss at x keeps `share` of the slope that it has at 0, and otherwise 0.
Buffer<double> find_pulling_rows(const Nodes& nodes, std::span<const double> x, double share) {
    const size_t m = nodes.y.size();
    FieldArrays outputs(m), at_zero(m), at_x(m);
    std::ranges::fill(outputs.within, 1e-30);
    nodes.loss.evaluate({{}, 1, nodes.y.data(), outputs.at(), at_zero.at()});
    nodes.design.multiply(false, x.data(), outputs.mean.data());
    nodes.loss.evaluate({{}, m, nodes.y.data(), outputs.at(), at_x.at()});
    for (double& slope : at_x.mean) slope = std::abs(slope) > share * std::abs(at_zero.mean[0]);
    return std::move(at_x.mean);
}

}  // namespace

/// Starts from d = x, and takes out what moves the rows that are held. At first those are the rows that still
/// pull on x; a row joins them when its margin turns negative.
bool shows_separation(const Nodes& nodes, Design& design, std::span<const double> x, double tol) {
    constexpr size_t kMostRounds = 20;
    constexpr double kRounding = 1e-10, kLoose = 1e-14, kPinned = 1e14;
    if (!nodes.loss.rewards_any_margin(nodes.temperature) || !nodes.regularizer.is_convex() ||
        !is_flat_towards(nodes.regularizer, 1))
        return false;
    const bool may_be_negative = is_flat_towards(nodes.regularizer, -1);
    const size_t m = nodes.y.size(), n = x.size();
    Buffer<double> held = find_pulling_rows(nodes, x, std::clamp(std::sqrt(tol), 1e-3, 0.5));
    if (total(held) == m) return false;

    design.widen();
    NewtonSystem system(design, nodes.threads);
    Buffer<double> d(x.begin(), x.end()), image(m), descent(n), stiffnesses(n);
    for (size_t i = 0; i < n; ++i) stiffnesses[i] = kLoose * system.column_norms()[i];
    const auto poll = [&] {
        nodes.progress.report({"iterations", static_cast<double>(nodes.iterations), 0});
    };
    double least_free = kInfinity;
    for (size_t round = 0; round < kMostRounds; ++round) {
        for (size_t i = 0; i < n && !may_be_negative; ++i) {
            if (d[i] <= 0) d[i] = 0, stiffnesses[i] = kPinned * system.column_norms()[i];
        }
        design.multiply(false, d.data(), image.data());
        double least = 0, most = 0, most_held = 0;
        for (size_t row = 0; row < m; ++row) {
            const double margin = nodes.y[row] * image[row];
            least = std::min(least, margin);
            most = std::max(most, margin);
            most_held = std::max(most_held, held[row] * std::abs(margin));
            if (round == 0 && held[row] == 0) least_free = std::min(least_free, margin);
        }
        if (!(most > 0.01 * least_free)) return false;  // Nothing is left of x.
        if (least >= -kRounding * most) return true;
        for (size_t row = 0; row < m; ++row) {
            if (nodes.y[row] * image[row] < -10 * most_held) held[row] = 1;
            image[row] *= -held[row];
        }
        design.multiply(true, image.data(), descent.data());
        const Buffer<double> step = system.solve(held, stiffnesses, descent, 1e-5, poll);
        for (size_t i = 0; i < n; ++i) d[i] += stiffnesses[i] < system.column_norms()[i] ? step[i] : 0;
    }
    return false;
}

}  // namespace cavity::glm

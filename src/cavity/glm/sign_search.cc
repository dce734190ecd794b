#include "cavity/glm/sign_search.h"

#include <algorithm>
#include <cmath>

namespace cavity::glm {

SignSearch::SignSearch(const Nodes& nodes)
    : m_(nodes.y.size()), factor_(nodes.design.matrix()), couplings_(m_ * m_) {
    for (size_t row = 0; row < m_; ++row) {
        nodes.poll();
        std::vector<double> unit(m_);
        unit[row] = 1;
        double* line = &couplings_[row * m_];
        nodes.design.multiply(false, fit(nodes, unit).data(), line);
        for (size_t k = 0; k < m_; ++k) line[k] = unit[k] - line[k];
    }
}

/// The x for which A x is nearest to `values`.
std::vector<double> SignSearch::fit(const Nodes& nodes, std::span<const double> values) {
    std::vector<double> x(nodes.design.unknowns()), weights(m_, 1.0);
    weights.resize(m_ + x.size());
    nodes.design.multiply(true, values.data(), x.data());
    factor_.solve(weights, x, [&] { nodes.poll(); });
    return x;
}

/// Repeatedly flips the sign that leaves the least residual, among those not recently flipped.
void SignSearch::walk(std::vector<double> z, double goal, RandomStream& random, Best& best) const {
    std::vector<double> fields(m_), diagonal(m_);  // fields = Q z.
    for (size_t k = 0; k < m_; ++k) {
        fields[k] = dot(&couplings_[k * m_], z.data(), m_);
        diagonal[k] = squared(z[k]) * couplings_[k * m_ + k];
    }
    double residual = dot(z.data(), fields.data(), m_);
    std::vector<size_t> free_from(m_, 0);
    for (size_t flip = 0; flip < 3 * m_; ++flip) {
        if (residual < best.residual) best.residual = residual, best.z = z;
        if (residual < squared(goal)) return;
        const auto rise = [&](size_t k) { return 4 * (diagonal[k] - z[k] * fields[k]); };
        size_t chosen = random.below(m_);
        double least_rise = rise(chosen);
        for (size_t k = 0; k < m_; ++k) {
            if (rise(k) < least_rise && free_from[k] <= flip) least_rise = rise(k), chosen = k;
        }
        residual += least_rise;
        z[chosen] = -z[chosen];
        const double jump = 2 * z[chosen];
        for (size_t k = 0; k < m_; ++k) fields[k] += jump * couplings_[chosen * m_ + k];
        free_from[chosen] = flip + 2 + random.below(m_ / 5 + 2);
    }
}

std::vector<double> SignSearch::improve(const Nodes& nodes, std::span<const double> x, uint64_t seed,
                                        Best& best) {
    const double goal = 1e-7 * norm(nodes.y);
    const size_t walks = std::min(10 * m_, 1'500'000 / (m_ * m_));  // A few milliseconds of work.
    RandomStream random(seed, nodes.iterations);
    std::vector<double> z(m_);
    nodes.design.multiply(false, x.data(), z.data());
    for (size_t k = 0; k < m_; ++k) z[k] = std::copysign(nodes.y[k], z[k]);
    for (size_t k = 0; k <= walks && best.residual >= squared(goal); ++k) {
        nodes.poll();
        walk(z, goal, random, best);
        for (size_t row = 0; row < m_; ++row) z[row] = random.below(2) ? nodes.y[row] : -nodes.y[row];
    }
    // A walk may have ended just short of an exact fit.
    for (double before = kInfinity; best.residual < 0.99 * before && best.residual >= squared(goal);) {
        before = best.residual;
        walk(best.z, goal, random, best);
    }
    return fit(nodes, best.z);
}

}  // namespace cavity::glm

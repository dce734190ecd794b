#include "cavity/glm/sign_search.h"

#include <algorithm>
#include <cmath>

namespace cavity::glm {

SignSearch::SignSearch(const Nodes& nodes)
    : nodes_(nodes), m_(nodes.y.size()), factor_(nodes.design.matrix()), couplings_(m_ * m_) {
    for (size_t row = 0; row < m_; ++row) {
        nodes.poll();
        std::vector<double> unit(m_);
        unit[row] = nodes.y[row];
        double* line = &couplings_[row * m_];
        nodes.design.multiply(false, fit(unit).data(), line);
        for (size_t k = 0; k < m_; ++k) line[k] = nodes.y[k] * (unit[k] - line[k]);
    }
}

/// The x for which A x is nearest to `values`.
std::vector<double> SignSearch::fit(std::span<const double> values) {
    std::vector<double> x(nodes_.design.unknowns()), weights(m_, 1.0);
    weights.resize(m_ + x.size());
    nodes_.design.multiply(true, values.data(), x.data());
    factor_.solve(weights, x, [&] { nodes_.poll(); });
    return x;
}

/// Flips the sign that does the most good or the least harm, among those that have not been flipped of late.
void SignSearch::walk(std::vector<double> signs, double goal, RandomStream& random) {
    std::vector<double> fields(m_), diagonal(m_);  // fields = Q signs.
    for (size_t k = 0; k < m_; ++k) {
        fields[k] = dot(&couplings_[k * m_], signs.data(), m_);
        diagonal[k] = couplings_[k * m_ + k];
    }
    double residual = dot(signs.data(), fields.data(), m_);
    std::vector<size_t> free_from(m_, 0);
    for (size_t flip = 0; flip < 3 * m_; ++flip) {
        if (residual < least_residual_) least_residual_ = residual, best_signs_ = signs;
        if (residual < squared(goal)) return;
        const auto rise = [&](size_t k) { return 4 * (diagonal[k] - signs[k] * fields[k]); };
        size_t chosen = random.below(m_);
        double least_rise = rise(chosen);
        for (size_t k = 0; k < m_; ++k) {
            if (rise(k) < least_rise && free_from[k] <= flip) least_rise = rise(k), chosen = k;
        }
        residual += least_rise;
        signs[chosen] = -signs[chosen];
        const double jump = 2 * signs[chosen];
        for (size_t k = 0; k < m_; ++k) fields[k] += jump * couplings_[chosen * m_ + k];
        free_from[chosen] = flip + 2 + random.below(m_ / 5 + 2);
    }
}

std::vector<double> SignSearch::improve(std::span<const double> x, uint64_t seed) {
    const double goal = 1e-7 * norm(nodes_.y);
    const size_t walks = std::min(10 * m_, 1'500'000 / (m_ * m_));  // A few milliseconds of work.
    RandomStream random(seed, nodes_.iterations);
    std::vector<double> signs(m_);
    nodes_.design.multiply(false, x.data(), signs.data());
    for (double& sign : signs) sign = std::copysign(1.0, sign);
    for (size_t k = 0; k <= walks && least_residual_ >= squared(goal); ++k) {
        nodes_.poll();
        walk(signs, goal, random);
        for (double& sign : signs) sign = random.below(2) ? 1 : -1;
    }
    // A walk may have ended just short of an exact fit.
    for (double before = kInfinity; least_residual_ < 0.99 * before && least_residual_ >= squared(goal);) {
        before = least_residual_;
        walk(best_signs_, goal, random);
    }
    for (size_t k = 0; k < m_; ++k) signs[k] = best_signs_[k] * nodes_.y[k];
    return fit(signs);
}

}  // namespace cavity::glm

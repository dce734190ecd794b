#include "cavity/gaussian/residual.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cavity/base/fail.h"

namespace cavity::gaussian {

Residual::Residual(const SymmetricMatrix& a, std::span<const double> b)
    : a_(a), b_(b), rounding_((4 + std::sqrt(a.largest_degree())) * std::numeric_limits<double>::epsilon()) {
    if (std::ranges::all_of(b, [](double value) { return value == 0; })) plain_ = row_scaled_ = {0, 0};
}

void Residual::measure(std::span<const double> x) {
    r_.resize(a_.size());
    magnitudes_.resize(a_.size());
    const LowerTriangle& lower = a_.lower();
    for (size_t i = 0; i < a_.size(); ++i) {
        const double own = x[i];
        double rest = b_[i] - a_.diagonal()[i] * own;
        double magnitude = std::abs(b_[i]) + a_.diagonal()[i] * std::abs(own);
        for (uint32_t e = lower.starts[i], end = lower.starts[i + 1]; e < end; ++e) {
            const uint32_t j = lower.columns[e];
            const double here = lower.values[e] * x[j], there = lower.values[e] * own;
            rest -= here;
            magnitude += std::abs(here);
            r_[j] -= there;
            magnitudes_[j] += std::abs(there);
        }
        r_[i] = rest;
        magnitudes_[i] = magnitude;
    }
    if (!sum_squares<double>(x)) sum_squares<long double>(x);
}

/// Returns false if the squares come near the ends of the range of a double.
template <typename Real>
bool Residual::sum_squares(std::span<const double> x) {
    struct Sums {
        Real r = 0, b = 0, magnitude = 0;

        void add(Real r_i, Real b_i, Real magnitude_i) {
            r += r_i * r_i;
            b += b_i * b_i;
            magnitude += magnitude_i * magnitude_i;
        }
        Norms norms() const {
            if (r == 0) return {0, 0};
            return {static_cast<double>(std::sqrt(r / b)), static_cast<double>(std::sqrt(r / magnitude))};
        }
        bool is_in_range() const { return b > 1e-140 && magnitude < 1e140; }
    } plain, row_scaled;
    Real energy = 0, energy_magnitude = 0;
    for (size_t i = 0; i < a_.size(); ++i) {
        const Real weight = Real{1} / a_.diagonal()[i];
        plain.add(r_[i], b_[i], magnitudes_[i]);
        row_scaled.add(weight * r_[i], weight * b_[i], weight * magnitudes_[i]);
        energy += Real{x[i]} * b_[i];
        energy_magnitude += std::abs(Real{x[i]}) * magnitudes_[i];
    }
    plain_ = plain.norms();
    row_scaled_ = row_scaled.norms();
    curvature_ = energy_magnitude > 0 ? std::abs(energy) / energy_magnitude : 1;
    return plain.is_in_range() && row_scaled.is_in_range();
}

double Residual::shortfall(const Norms& norms, double tol) const {
    if (norms.relative == 0) return 0;
    if (!std::isfinite(norms.backward)) return std::numeric_limits<double>::infinity();
    return std::min(norms.backward / rounding_, norms.relative / tol);
}

double Residual::shortfall(double tol) const {
    tol *= std::min(1.0, 1e5 * std::abs(a_.constant_curvature()));
    return std::max(shortfall(plain_, tol), shortfall(row_scaled_, 10 * tol));
}

void Residual::judge(double tol, Solution& solution) const {
    solution.residual = plain_.relative;
    solution.backward_error = plain_.backward;
    if (shortfall(plain_, tol) > 1) return;
    if (plain_.relative > tol && shows_singularity()) fail_as_singular({});
    solution.status = Status::converged;
    solution.reason.clear();
}

void fail_as_singular(std::optional<size_t> row) {
    throw NotPositiveDefinite(
        "the matrix is not positive definite: it is singular, as far as double precision can tell" +
            (row ? fmt::format("; row {} (counted from 1) depends on the others", *row + 1) : ""),
        row);
}

}  // namespace cavity::gaussian

#include "cavity/gaussian/residual.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/gaussian/amplification.h"

namespace cavity::gaussian {

Residual::Residual(const SymmetricMatrix& a, std::span<const double> b, ErrorBound bound)
    : a_(a),
      b_(b),
      rounding_((4 + std::sqrt(a.largest_degree())) * std::numeric_limits<double>::epsilon()),
      bound_(std::move(bound)) {
    if (std::ranges::all_of(b, [](double value) { return value == 0; })) plain_ = row_scaled_ = {0, 0};
    unamplified_.share_of_x = plain_.relative;
}

void Residual::measure(std::span<const double> x) {
    rows_.resize(a_.size());
    const double *diagonal = a_.diagonal().data(), *values = a_.lower().values.data(), *b = b_.data();
    const auto start = [=](size_t i) {
        return Row{b[i] - diagonal[i] * x[i], std::abs(b[i]) + diagonal[i] * std::abs(x[i])};
    };
    a_.sum_over_edges(rows_.data(), start, [=](size_t e, size_t i, size_t j, Row& row, Row& column) {
        const double here = values[e] * x[j], there = values[e] * x[i];
        row = {row.r - here, row.magnitude + std::abs(here)};
        column = {column.r - there, column.magnitude + std::abs(there)};
    });
    if (!sum_squares<double>(x)) sum_squares<long double>(x);
}

std::span<const double> Residual::vector() {
    if (rows_.empty()) return b_;
    r_.resize(rows_.size());
    std::ranges::transform(rows_, r_.begin(), &Row::r);
    return r_;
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
    Real square = 0, scaled_square = 0, scaled_r = 0, largest_weight = 0, energy = 0, energy_magnitude = 0;
    for (size_t i = 0; i < a_.size(); ++i) {
        const Real weight = Real{1} / a_.diagonal()[i];
        const auto [r, magnitude] = rows_[i];
        plain.add(r, b_[i], magnitude);
        row_scaled.add(weight * r, weight * b_[i], weight * magnitude);
        square += Real{x[i]} * x[i];
        scaled_square += Real{x[i]} * a_.diagonal()[i] * x[i];
        scaled_r += weight * r * r;
        largest_weight = std::max(largest_weight, weight);
        energy += Real{x[i]} * b_[i];
        energy_magnitude += std::abs(Real{x[i]}) * magnitude;
    }
    // The amplification holds in a scaled norm (see amplification.h), from which both error bounds follow.
    constexpr double kSquaredRounding = 0x1p-104;
    scaled_r = std::max(scaled_r, kSquaredRounding * scaled_square);
    const Real share = is_bounded_by_rows(a_) ? std::max(row_scaled.r / square, scaled_r / scaled_square)
                                              : scaled_r * largest_weight / square;
    unamplified_.share_of_x = square > 0 ? static_cast<double>(std::sqrt(share)) : plain.r > 0;
    unamplified_.deviations = static_cast<double>(std::sqrt(scaled_r / std::max<size_t>(a_.size(), 1)));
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

ErrorSizes Residual::error() const {
    if (bound_.amplification == 0 || unamplified_.share_of_x == 0) return {};
    return {bound_.amplification * unamplified_.share_of_x,
            bound_.unit == ErrorUnit::deviations_too
                ? std::sqrt(bound_.amplification) * unamplified_.deviations
                : 0};
}

double Residual::shortfall(double tol) const {
    const auto [share, deviations] = error();
    return std::max({shortfall(plain_, tol), shortfall(row_scaled_, 10 * tol),
                     shortfall({std::max(share, deviations), row_scaled_.backward}, 100 * tol)});
}

void Residual::report(Solution& solution) const {
    solution.residual = plain_.relative;
    solution.backward_error = plain_.backward;
}

void Residual::judge(double tol, Solution& solution) {
    report(solution);
    if (bound_.find && shortfall(tol) <= 1) bound_.amplification = std::exchange(bound_.find, {})();
    if (shortfall(tol) > 1) return;
    if (plain_.relative > tol && shows_singularity()) fail_as_singular({});
    solution.status = Status::converged;
    solution.reason.clear();
}

double stable_norm(std::span<const double> vector) {
    long double square = 0;
    for (const long double entry : vector) square += entry * entry;
    return static_cast<double>(std::sqrt(square));
}

void fail_as_singular(std::optional<size_t> row) {
    throw NotPositiveDefinite(
        "the matrix is not positive definite: it is singular, as far as double precision can tell" +
            (row ? fmt::format("; row {} (counted from 1) depends on the others", *row + 1) : ""),
        row);
}

}  // namespace cavity::gaussian

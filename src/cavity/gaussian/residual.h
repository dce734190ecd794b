#pragma once

#include <algorithm>
#include <span>

#include "cavity/gaussian/options.h"
#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

/// Rounding A's entries can change x^T A x by this share of |x|^T |A| |x|.
constexpr double kLeastCurvature = 0x1p-53;

/// Measures r = b - A x against b, and against the rounding errors in computing it.
class Residual {
  public:
    /// Starts at x = 0. Both arguments must outlive it.
    Residual(const SymmetricMatrix& a, std::span<const double> b);

    void measure(std::span<const double> x);

    /// Says that the error of x may be this many times the residual, once each row is divided by its diagonal
    /// entry. It remembers the most that it has heard.
    void expect_amplification(double factor) { amplification_ = std::max(amplification_, factor); }

    std::span<const double> vector();
    double relative() const { return plain_.relative; }

    /// The factor by which r has yet to fall; at most 1 when there is nothing left to do.
    ///
    /// This asks a little more than convergence does. Rows with small entries hardly count in |r|, so r must
    /// also be small, if less so, once each row is divided by its diagonal entry. A small r can still
    /// hide a large error, so the expected error of x must be within 100 `tol` of x, and where A is known to
    /// be nearly singular the tolerance is tighter.
    double shortfall(double tol) const;

    /// Sets the residual and the backward error, and the status if either is small enough. Throws
    /// `NotPositiveDefinite` if x is so large that only a singular matrix explains it.
    void judge(double tol, Solution& solution) const;

    /// Whether x^T A x, which is x^T b, cannot be told from zero.
    bool shows_singularity() const { return curvature_ < kLeastCurvature; }

  private:
    struct Row {
        double r, magnitude;  ///< The latter is of |A| |x| + |b|.
    };
    struct Norms {
        double relative = 1, backward = 1;
    };

    template <typename Real>
    bool sum_squares(std::span<const double> x);
    double shortfall(const Norms& norms, double tol) const;

    const SymmetricMatrix& a_;
    std::span<const double> b_;
    double rounding_;
    Buffer<Row> rows_;
    Buffer<double> r_;
    Norms plain_, row_scaled_;
    double amplification_ = 0;
    double share_of_x_ = 1;  ///< The norm of the row-scaled residual over that of x.
    double curvature_ = 1;   ///< x^T b / |x|^T |A| |x|
};

[[noreturn]] void fail_as_singular(std::optional<size_t> row);

}  // namespace cavity::gaussian

#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "cavity/gaussian/options.h"
#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

/// Rounding A's entries can change x^T A x by this share of |x|^T |A| |x|.
constexpr double kLeastCurvature = 0x1p-53;

/// What the error of x is measured against.
enum class ErrorUnit {
    solution,        ///< The norm of x.
    deviations_too,  ///< Also the standard deviations of x, which do not depend on the origin.
};

/// Bounds on the error of x.
struct ErrorSizes {
    double share_of_x = 0;
    double deviations = 0;  ///< The root mean square, in standard deviations.

    /// The error may be 100 times the tolerance of the residual, and need not be below 1e-10.
    bool is_within(double tol) const {
        return std::max(share_of_x, deviations) <= std::max(100 * tol, 1e-10);
    }
};

/// How a residual bounds the error of x. See amplification.h.
struct ErrorBound {
    double amplification = 0;      ///< An initial guess. With 0, the error is not judged.
    std::function<double()> find;  ///< Computes the true amplification, once the residual meets the guess.
    ErrorUnit unit = ErrorUnit::solution;
};

/// Measures r = b - A x against b, against x, and against the rounding errors in computing it.
class Residual {
  public:
    /// Starts at x = 0. `a` and `b` must outlive it.
    Residual(const SymmetricMatrix& a, std::span<const double> b, ErrorBound bound = {});

    void measure(std::span<const double> x);

    double amplification() const { return bound_.amplification; }
    /// Bounds the error of x, allowing for the rounding of A, b and r.
    ErrorSizes error() const;
    std::span<const double> vector();
    double relative() const { return plain_.relative; }

    /// The factor by which r has yet to fall; at most 1 when there is nothing left to do.
    ///
    /// Rows with small entries hardly count in |r|, so r must also be within 10 `tol` once each row is
    /// divided by its diagonal entry, and the error bound within 100 `tol`. Each test also passes if the
    /// backward error is down to rounding.
    double shortfall(double tol) const;

    /// Sets the residual and the backward error.
    void report(Solution& solution) const;
    /// Calls `report`, and sets the status if nothing is left to do. Throws `NotPositiveDefinite` if x is so
    /// large that only a singular matrix explains it.
    void judge(double tol, Solution& solution);

    /// Whether x^T A x, which is x^T b, cannot be told from zero.
    bool shows_singularity() const { return curvature_ < kLeastCurvature; }

  private:
    struct Row {
        double r, magnitude;  ///< `magnitude` is the row's entry of |A| |x| + |b|.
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
    ErrorBound bound_;
    ErrorSizes unamplified_;  ///< What `error()` would be with an amplification of 1.
    double curvature_ = 1;    ///< x^T b / |x|^T |A| |x|
};

/// The Euclidean norm, for entries of any size.
double stable_norm(std::span<const double> vector);

[[noreturn]] void fail_as_singular(std::optional<size_t> row);

}  // namespace cavity::gaussian

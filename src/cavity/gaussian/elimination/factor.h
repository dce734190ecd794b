#pragma once

#include <memory>
#include <span>

#include "cavity/base/function_ref.h"
#include "cavity/base/progress.h"
#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

/// A square root of a precision matrix, A = R^T R. R is triangular once its columns are put in the order of
/// elimination. Threads may share a factor.
class Factor {
  public:
    virtual ~Factor() = default;

    size_t size() const { return pivots_.size(); }
    /// For each row of A, the square of its diagonal entry in R.
    std::span<const double> pivots() const { return pivots_; }
    double log_determinant() const;

    /// z = R^-T g.
    virtual void whiten(std::span<const double> g, std::span<double> z) const = 0;
    /// x = R^-1 z, which turns standard normals into a draw with the covariance A^-1. It overwrites z.
    virtual void colour(std::span<double> z, std::span<double> x) const = 0;
    Buffer<double> solve(std::span<const double> b) const;

    /// Where to write the square block of A^-1 that begins at a row, and how many rows it has.
    struct DiagonalBlock {
        double* entries;
        size_t size;
    };
    /// Fills diagonal blocks that cover A^-1, in any order and from any thread. A block must lie within a
    /// node of the `BlockGraph`.
    virtual void invert(FunctionRef<DiagonalBlock(uint32_t row)> block_at,
                        ProgressReporter& reporter) const = 0;
    Buffer<double> variances(ProgressReporter& reporter) const;

  protected:
    Buffer<double> pivots_;
};

/// Runs the upward pass of BP's precision messages, or returns null if A's graph has a cycle. `solve` then
/// makes the two passes of the mean messages, and `invert` the downward pass of the precisions.
std::unique_ptr<Factor> factorise_forest(const SymmetricMatrix& a);

// Both throw `NotPositiveDefinite`.

/// Refuses a pivot that is not positive, given as a share of its diagonal entry.
[[noreturn]] void refuse_pivot(const SymmetricMatrix& a, size_t row, double share);
/// Refuses a matrix whose pivots are positive only by rounding.
void require_regular(const SymmetricMatrix& a, const Factor& factor);

}  // namespace cavity::gaussian

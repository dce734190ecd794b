#pragma once

#include "cavity/gaussian/elimination/factor.h"
#include "cavity/gaussian/elimination/passes.h"
#include "cavity/gaussian/linear_model.h"

namespace cavity::gaussian {

enum class Decomposition {
    cholesky,  ///< Factorises A. Its errors grow with A's condition number.
    qr,        ///< Factorises J, with A = J^T J. Errors grow with the root of that; several times slower.
};

/// R as the dense rows that each front leaves behind.
class FrontFactor final : public Factor {
  public:
    // Both throw `NotPositiveDefinite`. `tree` must cover the pattern.

    FrontFactor(std::shared_ptr<const FrontTree> tree, const SymmetricMatrix& a, size_t threads,
                ProgressReporter& reporter);
    /// `diagonal` is that of J^T J.
    FrontFactor(std::shared_ptr<const FrontTree> tree, const LinearModel& model,
                std::span<const double> diagonal, size_t threads, ProgressReporter& reporter);

    void whiten(std::span<const double> g, std::span<double> z) const override;
    void colour(std::span<double> z, std::span<double> x) const override;
    void invert(FunctionRef<DiagonalBlock(uint32_t)> block_at, ProgressReporter& reporter) const override;

    const FrontTree& tree() const { return *tree_; }
    /// Powers of two, in the order of elimination, that bring A's diagonal near 1. The rows in `rows_of` are
    /// those of the scaled matrix's factor.
    std::span<const double> scales() const { return scales_; }
    ConstBlock rows_of(const Front& front) const {
        return {&rows_[front.factor_start], front.pivots, front.size(), static_cast<ptrdiff_t>(front.size())};
    }

  private:
    class CholeskyPass;
    class QrPass;

    FrontFactor(std::shared_ptr<const FrontTree> tree, std::span<const double> diagonal,
                Decomposition decomposition, size_t threads);
    Block rows_to_fill(const Front& front) {
        return {&rows_[front.factor_start], front.pivots, front.size(), static_cast<ptrdiff_t>(front.size())};
    }
    void note_pivots(const Front& front);

    std::shared_ptr<const FrontTree> tree_;
    Decomposition decomposition_;
    size_t threads_;
    Buffer<double> scales_, rows_;
};

/// How many doubles an open front takes in the upward pass, and in the downward one.
double upward_numbers(const Front& front, Decomposition decomposition);
double downward_numbers(const Front& front);

// The vector kernels of `whiten` and `colour`. They work on the scaled matrix, in the order of elimination.
void substitute_forward(const FrontFactor& factor, std::span<double> z);
void substitute_backward(const FrontFactor& factor, std::span<double> z);

}  // namespace cavity::gaussian

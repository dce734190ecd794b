#pragma once

// Conjugate gradients, preconditioned by one forward and one backward sweep of BP.
//
// The first forward sweep of precision messages gives the pivots P_i = A_ii - sum_{j<i} A_ij^2 / P_j, which
// are those of the diagonal incomplete Cholesky factorisation. Scale them to 1, so that A = L + D + L^T and
// the preconditioner is (I + L)(I + L^T). Eisenstat's form then needs no product with A:
//
//     t = (I + L^T)^-1 p,      (I + L)^-1 A t = t + (I + L)^-1 (p + K t),      K = D - 2 I.
//
// The curvature t^T A t = t^T (2 p + K t) is known after the first of the two sweeps, so every update of a
// vector is fused into one of them.

#include "cavity/gaussian/iteration.h"

namespace cavity::gaussian {

struct SweepPreconditioner {
    /// `matrix` must outlive it.
    explicit SweepPreconditioner(const SymmetricMatrix& matrix);

    const SymmetricMatrix& a;
    Buffer<double> scales;  ///< 1 / sqrt(P_i)
    Buffer<double> excess;  ///< K
    /// L_{i,i-1}, kept apart from the rest of L. A sweep holds the previous row's result in a register, since
    /// each row would otherwise wait for its store and reload.
    Buffer<double> adjacent;
    /// The rest of L. If A is ragged, `adjacent` is empty, and this has only a value for each of A's edges.
    LowerTriangle distant;
};

class ConjugateGradients final : public Iteration {
  public:
    explicit ConjugateGradients(const SweepPreconditioner& preconditioner);

    void restart(std::span<const double> r) override;
    /// Throws `NotPositiveDefinite` on meeting negative curvature.
    double step() override;
    void write_correction(std::span<double> d) const override;
    bool always_improves() const override { return true; }

  private:
    double sweep_backward();
    double sweep_forward(double length);
    void substitute_entries(double* vector) const;
    double sweep_entries_backward();
    double sweep_entries_forward(double length);

    const SweepPreconditioner& m_;
    Buffer<double> memory_;
    std::span<double> d_, r_, p_, t_, u_;
    double unit_ = 1, first_square_ = 1, square_ = 1, momentum_ = 0;
};

}  // namespace cavity::gaussian

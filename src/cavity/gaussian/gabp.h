#pragma once

// Gaussian belief propagation on A scaled to a unit diagonal. Node i sends its neighbour j a precision and a
// mean:
//
//     w_ij = -A_ij^2 / Q_ij,                    Q_ij = 1 + sum_{k != j} w_ki,
//     h_ij = -(A_ij / Q_ij) (b_i + sum_{k != j} h_ki).
//
// Its belief has the precision P_i = 1 + sum_k w_ki and the mean (b_i + sum_k h_ki) / P_i. The precisions do
// not depend on b, so they are settled first, once; the means then follow a linear iteration with fixed
// gains.

#include <memory>

#include "cavity/gaussian/iteration.h"

namespace cavity::gaussian {

/// A number for each way along each edge (row i, column j < i).
struct EdgePairs {
    Buffer<double> to_row, to_column;
};

/// The limit of the precision messages from w = 0. They only fall, so every schedule reaches the same limit.
struct Precisions {
    Precisions(const SymmetricMatrix& a, size_t max_sweeps, ProgressReporter& reporter);

    /// BP's estimate of the diagonal of the inverse of A.
    Buffer<double> variances() const;

    /// Whether they converged with some P_i <= 0, which happens only on an indefinite tree.
    bool is_indefinite() const;

    Status status = Status::unfinished;  ///< They have diverged if some Q_ij fell to zero or below.
    Buffer<double> scales;               ///< 1 / sqrt(A_ii)
    Buffer<double> beliefs;              ///< P_i
    EdgePairs gains;                     ///< -A_ij / Q_ij
};

/// Makes the iteration of the mean messages. A step updates each once, or under the residual schedule makes
/// as many updates as that. The arguments must outlive the result, and the precisions must have settled.
std::unique_ptr<Iteration> make_gabp(const SymmetricMatrix& a, const Precisions& precisions,
                                     Schedule schedule, double damping);

}  // namespace cavity::gaussian

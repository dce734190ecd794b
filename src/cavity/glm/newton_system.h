#pragma once

#include "cavity/glm/design.h"

namespace cavity::glm {

/// Solves (A^T Gamma A + D) step = descent, for diagonal Gamma and D, by conjugate gradients. Each of their
/// iterations is one sweep of A.
class NewtonSystem {
  public:
    NewtonSystem(Design& design, size_t threads);

    /// The squared norm of each column, without its mean unless that is all it has. None is zero.
    std::span<const double> column_norms() const { return column_norms_; }

    /// Stops when the residual has fallen to `accuracy` of the descent. `poll` may throw.
    Buffer<double> solve(std::span<const double> gamma, std::span<const double> diagonal,
                         const Buffer<double>& descent, double accuracy, FunctionRef<void()> poll);

  private:
    Buffer<double> precondition(std::span<const double> gamma, std::span<const double> diagonal);
    void orthogonalise(Buffer<double>& residual, const Buffer<double>& preconditioner) const;

    Design& design_;
    size_t threads_;
    std::vector<double> column_norms_;
    Buffer<double> basis_;  ///< The first residuals of a solve, as rows of unit size.
};

}  // namespace cavity::glm

#pragma once

#include "cavity/glm/normal_factor.h"
#include "cavity/glm/terms.h"

namespace cavity::glm {

/// Finds the step s that minimises sum_k slope_k [K s]_k + weight_k [K s]_k^2 / 2. A term that has a slope
/// must have a weight, so this is a problem of least squares.
///
/// A small one is factorised. A large one goes to LSQR (Paige and Saunders, 1982), until that has once cost
/// more than a factorisation would have.
class NewtonSystem {
  public:
    /// Whether a factorisation is so cheap that LSQR is not worth trying.
    static bool is_small(const Matrix& matrix) {
        return matrix.columns() <= 64 && NormalFactor::cost(matrix) < 5e6;
    }

    NewtonSystem(const Terms& terms, Design& design);

    /// LSQR stops when the gradient has fallen to `accuracy` of its first size, or to its rounding. Returns
    /// whether the step is exact but for rounding.
    bool solve(std::span<const double> weights, std::span<const double> slopes, double accuracy,
               Buffer<double>& step);

  private:
    enum class Outcome { exact, accurate, unfinished };

    Outcome iterate(std::span<const double> weights, std::span<const double> slopes, double accuracy,
                    size_t most_steps, Buffer<double>& step);
    Buffer<double> scale_columns(std::span<const double> weights);
    void orthogonalise(Buffer<double>& vector) const;

    const Terms& terms_;
    Design& design_;
    std::optional<NormalFactor> factor_;
    Buffer<double> basis_;    ///< LSQR's first right Lanczos vectors, as rows.
    double matrix_norm_ = 1;  ///< The greatest entry so far of LSQR's bidiagonal matrices.
};

}  // namespace cavity::glm

#pragma once

#include <memory>

#include "cavity/glm/matrix.h"
#include "cavity/glm/vectors.h"

namespace cavity::glm {

/// Solves with H = A^T W A + D, for diagonal W and D, by Eigen's dense factorisations.
///
/// Cholesky's is used where H, scaled to a unit diagonal, is well conditioned. Otherwise H = R^T R comes from
/// a QR factorisation of the weighted A itself, which does not square the condition number. Both read A in
/// blocks of rows, so the memory is O(N^2).
class NormalFactor {
  public:
    /// With more columns, one of Eigen's calls could hold up a cancellation for a second.
    static constexpr size_t kMostColumns = 768;

    /// The multiplications needed to form H and its Cholesky factor.
    static double cost(const Matrix& matrix) {
        return (matrix.rows() + matrix.columns() / 3.0) * squared(matrix.columns()) / 2;
    }

    explicit NormalFactor(const Matrix& matrix);
    ~NormalFactor();

    /// `weights` holds W and then D. Replaces `vector` by the solution, or by the shortest if columns depend
    /// on each other to within rounding. Work on the last weights is reused. `poll` may throw.
    void solve(std::span<const double> weights, std::span<double> vector, FunctionRef<void()> poll);

  private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace cavity::glm

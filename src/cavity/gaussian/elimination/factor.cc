#include "cavity/gaussian/elimination/factor.h"

#include <fmt/format.h>

#include <cmath>

#include "cavity/base/log_product.h"
#include "cavity/gaussian/residual.h"

namespace cavity::gaussian {

namespace {

/// Rounding errors of this relative size can gather in a pivot.
double pivot_noise(const SymmetricMatrix& a) {
    return 1e-15 * (a.size() + 10);
}

}  // namespace

double Factor::log_determinant() const {
    LogProduct product;
    for (const double pivot : pivots_) product.multiply(pivot);
    return product.log();
}

Buffer<double> Factor::solve(std::span<const double> b) const {
    Buffer<double> z(size()), x(size());
    whiten(b, z);
    colour(z, x);
    return x;
}

Buffer<double> Factor::variances(ProgressReporter& reporter) const {
    Buffer<double> variances(size());
    invert([&](uint32_t row) { return DiagonalBlock{&variances[row], 1}; }, reporter);
    return variances;
}

void refuse_pivot(const SymmetricMatrix& a, size_t row, double share) {
    if (share > -pivot_noise(a)) fail_as_singular(row);
    throw NotPositiveDefinite(fmt::format("the matrix is not positive definite: elimination finds a negative "
                                          "pivot in row {} (counted from 1)",
                                          row + 1),
                              row);
}

void require_regular(const SymmetricMatrix& a, const Factor& factor) {
    std::optional<size_t> weakest;
    double least = pivot_noise(a);
    for (size_t row = 0; row < a.size(); ++row) {
        if (factor.pivots()[row] < least * a.diagonal()[row])
            least = factor.pivots()[row] / a.diagonal()[row], weakest = row;
    }
    if (!weakest) return;
    // That row's column of the inverse points along the null vector, if there is one.
    Buffer<double> b(a.size(), 0.0);
    b[*weakest] = std::sqrt(a.diagonal()[*weakest]);
    Residual residual(a, b);
    residual.measure(factor.solve(b));
    if (residual.shows_singularity()) fail_as_singular(weakest);
}

}  // namespace cavity::gaussian

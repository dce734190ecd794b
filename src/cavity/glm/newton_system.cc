#include "cavity/glm/newton_system.h"

#include <algorithm>
#include <cmath>

namespace cavity::glm {

NewtonSystem::NewtonSystem(Design& design, size_t threads)
    : design_(design), threads_(threads), column_norms_(design.unknowns()) {
    for (size_t i = 0; i < column_norms_.size(); ++i)
        column_norms_[i] = design.observations() * design.column_size(i);
    const double largest = std::ranges::max(column_norms_);
    std::ranges::replace(column_norms_, 0.0, largest);
}

/// The inverse of the diagonal, with a mere trace of the columns' means. They give one large eigenvalue,
/// which costs one iteration, and on the diagonal they would hide all else.
Buffer<double> NewtonSystem::precondition(std::span<const double> gamma, std::span<const double> diagonal) {
    const size_t m = gamma.size(), n = diagonal.size();
    FieldArrays zeros(design_.columns()), rows(design_.rows()), sums(design_.columns());
    const auto put_gamma = [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) rows.within[row] = row < m ? gamma[row] : total(gamma) / n;
    };
    design_.sweep(zeros.at(), rows.at(), put_gamma, sums.at());
    Buffer<double> inverse(n);
    for (size_t i = 0; i < n; ++i) inverse[i] = 1 / (std::max(sums.within[i], 0.0) + diagonal[i]);
    return inverse;
}

/// Without this, rounding makes the iteration find the same directions again, and on an ill-conditioned
/// system take many times N steps.
void NewtonSystem::orthogonalise(Buffer<double>& residual, const Buffer<double>& preconditioner) const {
    const size_t n = residual.size(), kept = basis_.size() / n;
    if (kept == 0) return;
    Buffer<double> weighted(n), overlaps(kept), projection(n);
    for (size_t i = 0; i < n; ++i) weighted[i] = preconditioner[i] * residual[i];
    DenseView(basis_.data(), kept, n)
        .sweep<double>({.threads = threads_}, {weighted.data()}, {overlaps.data()}, [](size_t, size_t) {},
                       {projection.data()});
    for (size_t i = 0; i < n; ++i) residual[i] -= projection[i];
}

Buffer<double> NewtonSystem::solve(std::span<const double> gamma, std::span<const double> diagonal,
                                   const Buffer<double>& descent, double accuracy, FunctionRef<void()> poll) {
    constexpr size_t kMostBasisEntries = size_t{1} << 21;
    const size_t m = gamma.size(), n = diagonal.size(),
                 most_kept = std::min({n, m + 1, kMostBasisEntries / n});
    const Buffer<double> preconditioner = precondition(gamma, diagonal);
    Buffer<double> step(n, 0.0), residual = descent, direction(n, 0.0), product(n), rows(m);
    const auto weigh_rows = [&](size_t begin, size_t end) {
        poll();
        for (size_t row = begin; row < end; ++row) rows[row] *= gamma[row];
    };
    basis_.clear();
    basis_.reserve(most_kept * n);
    double first_size = 0, last_size = kInfinity;
    for (size_t k = 0; k < 2 * n + 20; ++k) {
        orthogonalise(residual, preconditioner);
        const double size = sum_over(n, [&](size_t i) { return preconditioner[i] * squared(residual[i]); });
        if (k == 0) first_size = size;
        if (!(size > squared(accuracy) * first_size)) break;
        for (size_t i = 0; k < most_kept && i < n; ++i) basis_.push_back(residual[i] / std::sqrt(size));
        for (size_t i = 0; i < n; ++i)
            direction[i] = preconditioner[i] * residual[i] + size / last_size * direction[i];
        last_size = size;

        design_.matrix().sweep({.threads = threads_}, {direction.data()}, {rows.data()}, weigh_rows,
                               {product.data()});
        for (size_t i = 0; i < n; ++i) product[i] += diagonal[i] * direction[i];
        const double bend = dot(direction.data(), product.data(), n);
        if (!(bend > 0)) break;
        for (size_t i = 0; i < n; ++i) {
            step[i] += size / bend * direction[i];
            residual[i] -= size / bend * product[i];
        }
    }
    return step;
}

}  // namespace cavity::glm

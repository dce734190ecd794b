#include "cavity/glm/terms.h"

#include <algorithm>

#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"
#include "cavity/glm/normal_factor.h"

namespace cavity::glm {

Terms::Terms(const Nodes& nodes)
    : m(nodes.design.observations()),
      n(nodes.design.unknowns()),
      nodes_(nodes),
      targets_(m + n, 0.0),
      units_(m + n) {
    constexpr size_t kMostCopied = size_t{1} << 21;
    std::ranges::copy(nodes.y, targets_.begin());
    if (matrix().kind() == Matrix::Kind::products_only && n <= NormalFactor::kMostColumns &&
        m * n <= kMostCopied) {
        require_memory(sizeof(double) * m * n, "the operator's entries");
        entries_.resize(m * n);
        for (size_t i = 0; i < n; ++i) {
            nodes_.poll();
            Buffer<double> unit(n, 0.0);
            unit[i] = 1;
            nodes.design.multiply(false, unit.data(), &entries_[i * m]);
        }
        copy_.emplace(entries_.data(), m, n, DenseMatrix::Order::column_major);
    }
    std::vector<double> sizes = nodes.design.column_sizes();
    for (size_t i = 0; i < nodes.design.means().size(); ++i) sizes[i] += squared(nodes.design.means()[i]);
    Buffer<double> even(n), image(m + n);
    for (size_t i = 0; i < n; ++i) even[i] = 1 / std::sqrt(sizes[i] * m * n);
    multiply(even.data(), image, units_);
    std::ranges::replace(units_, 0.0, 1 / std::sqrt(m));
}

double Terms::length(const double* x) const {
    return std::sqrt(sum_over(n, [&](size_t i) { return squared(x[i] / units_[m + i]); }) / n);
}

void Terms::multiply(const double* x, Buffer<double>& image, Buffer<double>& magnitudes) const {
    Buffer<double> squares(n), unused(m);
    for (size_t i = 0; i < n; ++i) {
        image[m + i] = x[i];
        magnitudes[m + i] = std::abs(x[i]);
        squares[i] = squared(x[i]);
    }
    const bool has_entries = matrix().kind() != Matrix::Kind::products_only;
    matrix().multiply({false, has_entries, nodes_.threads}, {x, squares.data(), squares.data()},
                      {image.data(), unused.data(), magnitudes.data()});
    if (!has_entries) {
        const Design& design = nodes_.design;
        const double pooled = dot(design.column_powers().data(), squares.data(), n);
        const double of_means =
            sum_over(design.means().size(), [&](size_t i) { return squared(design.means()[i] * x[i]); });
        for (size_t row = 0; row < m; ++row) magnitudes[row] = design.row_weights()[row] * pooled + of_means;
    }
    const double growth = 1 + std::sqrt(matrix().product_cost() / m) / 32;  // Long sums round more often.
    for (size_t row = 0; row < m; ++row)
        magnitudes[row] = growth * std::sqrt(magnitudes[row] + squared(image[row]));
}

Buffer<double> Terms::multiply_transposed(std::span<const double> values) const {
    Buffer<double> sums(n);
    matrix().multiply({true, false, nodes_.threads}, {values.data()}, {sums.data()});
    for (size_t i = 0; i < n; ++i) sums[i] += values[m + i];
    return sums;
}

void Terms::evaluate(Temperature temperature, std::span<const double> centres,
                     std::span<const double> variances, double length, std::span<Proximal> out) const {
    constexpr size_t kTogether = 4096;
    for (const Part& part : parts()) {
        parallel_for(nodes_.threads, part.end - part.begin, kTogether, [&](size_t begin, size_t end) {
            nodes_.poll();
            const size_t k = part.begin + begin, count = end - begin;
            Buffer<double> sizes(count);
            for (size_t j = 0; j < count; ++j) sizes[j] = length * units_[k + j];
            part.penalty.proximal(
                {temperature, count, &targets_[k], &centres[k], &variances[k], sizes.data(), &out[k]});
        });
    }
}

}  // namespace cavity::glm

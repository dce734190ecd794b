#include "cavity/glm/phase_uniqueness.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cavity::glm {

namespace {

/// Whether signs that have nothing to do with the signal are unlikely to fit this well. There are 2^(M - 1)
/// sets of them. The squared misfit of each has the law Beta((M - N) / 2, N / 2), whose tail Chernoff's bound
/// gives.
bool is_beyond_chance(double misfit, size_t m, size_t n) {
    constexpr double kChance = 1e-3;
    const double expected = 1 - static_cast<double>(n) / m, found = squared(misfit) + squared(kEpsilon);
    if (!(found < expected)) return false;
    const double divergence =
        expected * std::log(expected / found) + (1 - expected) * std::log((1 - expected) / (1 - found));
    return (m - 1) * std::numbers::ln2 - m * divergence / 2 < std::log(kChance);
}

}  // namespace

std::vector<double> random_image(const PhaseMatrix& matrix, uint64_t stream) {
    std::vector<double> x(matrix.column_units.size()), z(matrix.m);
    // The complement keeps these vectors apart from the starts of the searches.
    draw_gaussians(~matrix.options.seed, stream, x);
    for (size_t i = 0; i < x.size(); ++i) x[i] *= matrix.column_units[i];
    matrix.design.multiply(false, x.data(), z.data());
    const double size = norm(z) / std::sqrt(matrix.m);
    for (double& entry : z) entry /= size;
    return z;
}

PhaseUniqueness::PhaseUniqueness(const PhaseMatrix& matrix) : matrix_(matrix) {
    for (size_t k = 0; k < probes_.size(); ++k) probes_[k] = random_image(matrix, ~k);
}

/// Parallel rows have the same ratios of their products. Empty rows do not count.
size_t PhaseUniqueness::distinct_rows(double resolution) const {
    std::vector<std::pair<double, double>> directions;
    for (size_t row = 0; row < matrix_.m; ++row) {
        const double size = std::copysign(row_size(row), probes_[0][row]) * resolution;
        if (size != 0)
            directions.emplace_back(std::rint(probes_[1][row] / size), std::rint(probes_[2][row] / size));
    }
    std::ranges::sort(directions);
    return directions.size() - std::ranges::unique(directions).size();
}

bool PhaseUniqueness::has_enough_rows(double misfit) const {
    // Rows that differ by about the error of an exact fit count as equal.
    const size_t m = distinct_rows(std::clamp(100 * misfit, 1e-9, 1e-4));
    return m + 1 >= 2 * matrix_.n || is_beyond_chance(misfit, m, matrix_.n);
}

bool PhaseUniqueness::shows_structure() const {
    std::vector<double> entries(matrix_.column_units.size());
    for (const size_t row : {size_t{0}, matrix_.m / 2, matrix_.m - 1}) {
        matrix_.design.matrix().copy_row(row, entries.data());
        if (std::ranges::count(entries, 0.0) > std::ranges::count(matrix_.column_units, 0.0)) return true;
    }
    return distinct_rows(1e-6) < matrix_.m;
}

/// Grows a block from one row. The projection of random values on the block shows which rows it touches.
bool PhaseUniqueness::has_free_signs() const {
    constexpr double kLeastTouch =
        1e-7;  // As a share of a row's usual product. The fit is 1,000 times finer.
    const size_t m = matrix_.m;
    const RunOptions& options = matrix_.options;
    const RunOptions fine = {
        .tol = 1e-3 * kLeastTouch, .threads = options.threads, .progress = options.progress};
    std::vector<size_t> outside;
    for (size_t row = 0; row < m; ++row) {
        if (row_size(row) > 0) outside.push_back(row);
    }
    std::vector<double> values(m), projection(m);
    values[outside.back()] = row_size(outside.back());
    outside.pop_back();
    while (!outside.empty()) {
        const Estimate fit =
            estimate(matrix_.design.matrix(), values, Loss("square"), Regularizer("none"), {.run = fine});
        matrix_.design.multiply(false, fit.x.data(), projection.data());
        const double least = kLeastTouch * norm(projection) / std::sqrt(m);
        const auto joins = [&](size_t row) {
            if (std::abs(projection[row]) > least * row_size(row)) values[row] = row_size(row);
            return values[row] != 0;
        };
        if (std::erase_if(outside, joins) == 0) return true;
    }
    return false;
}

}  // namespace cavity::glm

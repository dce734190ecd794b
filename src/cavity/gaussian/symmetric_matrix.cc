#include "cavity/gaussian/symmetric_matrix.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity::gaussian {

namespace {

void require_finite_entry(size_t row, size_t column, double value) {
    if (std::isfinite(value)) return;
    fail("the matrix must be finite, but has {} in row {}, column {} (counted from 1)", value, row + 1,
         column + 1);
}

void require_positive_diagonal(size_t row, double value) {
    if (value > 0 && std::isfinite(value)) return;
    require_finite_entry(row, row, value);
    throw NotPositiveDefinite(
        fmt::format("the matrix is not positive definite: it has a {} diagonal entry in "
                    "row {} (counted from 1)",
                    value == 0 ? "zero" : "negative", row + 1),
        row);
}

/// `at(row, column)` gives an entry.
template <typename At>
[[gnu::noinline]] void require_nearly_equal(const At& at, size_t i, size_t j) {
    const double one = at(i, j), other = at(j, i);
    if (one == other) return;
    require_finite_entry(i, j, one);
    require_finite_entry(j, i, other);
    for (const size_t row : {i, j}) require_positive_diagonal(row, at(row, row));
    if (std::abs(one - other) <= SymmetricMatrix::kAsymmetry * std::sqrt(at(i, i)) * std::sqrt(at(j, j)))
        return;
    fail(
        "the matrix is not symmetric: row {0}, column {1} is {2}, but row {1}, column {0} is {3} (counted "
        "from 1){4}",
        i + 1, j + 1, one, other,
        one == 0 || other == 0 ? "; give both triangles, or a Matrix Market file that says 'symmetric'" : "");
}

template <typename Index>
void require_sound_starts(std::span<const Index> starts, size_t entries) {
    if (starts.empty() || starts.front() != 0 || !std::ranges::is_sorted(starts) ||
        static_cast<size_t>(starts.back()) > entries)
        fail("the row starts of a compressed matrix must ascend from 0, and lie within its entries");
}

template <typename Index>
void require_sound_row(std::span<const Index> starts, std::span<const Index> columns, size_t row,
                       size_t width) {
    const auto own = columns.subspan(starts[row], starts[row + 1] - starts[row]);
    if (own.empty()) return;
    if (std::ranges::adjacent_find(own, std::greater_equal()) != own.end() ||
        static_cast<size_t>(own.front()) >= width || static_cast<size_t>(own.back()) >= width)
        fail("the columns of row {} of a compressed matrix must ascend from 0 to below {}", row, width);
}

/// A 64-bit hash of an entry, which its mirror image shares.
uint64_t hash_entry(uint64_t i, uint64_t j, uint64_t bits) {
    const auto mix = [](uint64_t a, uint64_t b) {
        const __uint128_t product = __uint128_t{a} * b;
        return static_cast<uint64_t>(product ^ (product >> 64));
    };
    const uint64_t place = std::min(i, j) << 32 | std::max(i, j);
    return mix(mix(place ^ 0x9e3779b97f4a7c15, bits ^ 0xfffb67ae8584caa7), 0xd1b54a32d192ed03);
}

/// Checks symmetry by looking up the mirror image of every entry.
template <typename Index>
void require_nearly_symmetric(std::span<const Index> starts, std::span<const Index> columns,
                              std::span<const double> values, std::span<const double> diagonal) {
    const auto at = [&](size_t i, size_t j) {
        if (i == j) return diagonal[i];
        const auto end = columns.begin() + starts[i + 1];
        const auto place = std::lower_bound(columns.begin() + starts[i], end, static_cast<Index>(j));
        return place != end && *place == static_cast<Index>(j) ? values[place - columns.begin()] : 0.0;
    };
    for (size_t i = 0; i < diagonal.size(); ++i) {
        for (Index k = starts[i]; k < starts[i + 1]; ++k) {
            const size_t j = columns[k];
            const double allowed = SymmetricMatrix::kAsymmetry * std::min(diagonal[i], diagonal[j]);
            if (j != i && !(std::abs(values[k] - at(j, i)) <= allowed))
                require_nearly_equal(at, std::max(i, j), std::min(i, j));
        }
    }
}

/// Whether the rows are short and vary in length unpredictably, judged on a sample as long as a branch
/// predictor could learn. Rows that mostly adjoin the row before do not count as ragged, since a sweep by
/// rows keeps that neighbour in a register.
bool has_ragged_rows(const LowerTriangle& lower) {
    constexpr size_t kLearnableRows = 2000, kLongRow = 8;
    const Buffer<uint32_t>& starts = lower.starts;
    const size_t size = starts.size() - 1;
    if (size < kLearnableRows || starts.back() > kLongRow * size) return false;
    size_t changes = 0, adjacent = 0;
    const size_t first = (size - kLearnableRows) / 2 + 1;
    for (size_t i = first; i + 1 < first + kLearnableRows; ++i) {
        changes += starts[i + 1] - starts[i] != starts[i] - starts[i - 1] ? 1 : 0;
        adjacent += lower.has_adjacent(i) ? 1 : 0;
    }
    return 2 * changes > kLearnableRows && 2 * adjacent < kLearnableRows;
}

Buffer<uint32_t> rows_of_edges(const LowerTriangle& lower) {
    Buffer<uint32_t> rows(lower.columns.size() + 1, 0);
    for (uint32_t i = 0; i + 1 < lower.starts.size(); ++i) rows[lower.starts[i]] = i;
    rows.pop_back();
    for (uint32_t last = 0; uint32_t& row : rows) row = last = std::max(last, row);
    return rows;
}

}  // namespace

void require_edge_count(size_t edges) {
    if (edges <= SymmetricMatrix::kMostEdges) return;
    fail<LimitError>("a matrix may have {} entries below its diagonal, but this one has about {}",
                     SymmetricMatrix::kMostEdges, edges);
}

void require_square(size_t rows, size_t columns) {
    if (rows != columns) fail("the matrix must be square, but it is {} x {}", rows, columns);
    if (rows > kMaxVariables / 8)
        fail<LimitError>("a matrix may have {} rows, but this one has {}", kMaxVariables / 8, rows);
}

void LowerTriangle::check() const {
    require_sound_starts<uint32_t>(starts, std::min(columns.size(), values.size()));
    for (size_t i = 0; i + 1 < starts.size(); ++i) require_sound_row<uint32_t>(starts, columns, i, i);
    if (starts.back() != columns.size() || starts.back() != values.size())
        fail("a lower triangle has entries outside its rows");
}

template <typename Index>
SymmetricMatrix SymmetricMatrix::from_compressed(std::span<const Index> starts,
                                                 std::span<const Index> columns,
                                                 std::span<const double> values) {
    require_sound_starts(starts, std::min(columns.size(), values.size()));
    const Index size = starts.size() - 1;
    require_square(size, size);
    require_edge_count(std::max<Index>(starts.back() - size, 0) / 2);
    Buffer<double> diagonal(size);
    // Half of this room is never touched, and so costs nothing.
    LowerTriangle lower{Buffer<uint32_t>(size + 1), Buffer<uint32_t>(starts.back()),
                        Buffer<double>(starts.back())};
    uint32_t *lower_columns = lower.columns.data(), edges = lower.starts[0] = 0;
    double* lower_values = lower.values.data();
    // Equal triangles have equal sums of hashes, which need no random access to compute.
    uint64_t imbalance = 0;
    for (Index i = 0; i < size; ++i) {
        Index k = starts[i], previous = -1;
        const Index end = starts[i + 1];
        bool ascends = true;
        const auto take = [&] {
            ascends &= std::exchange(previous, columns[k]) < columns[k];
            return values[k] == 0 ? 0 : hash_entry(i, columns[k], std::bit_cast<uint64_t>(values[k]));
        };
        for (; k < end && columns[k] < i; ++k) {
            imbalance += take();
            lower_columns[edges] = columns[k];
            lower_values[edges] = values[k];
            edges += values[k] != 0;
        }
        diagonal[i] = k < end && columns[k] == i ? values[k++] : 0;
        for (previous = i; k < end; ++k) imbalance -= take();
        if (!ascends || previous >= size) require_sound_row(starts, columns, i, size);
        lower.starts[i + 1] = edges;
    }
    if (imbalance != 0) require_nearly_symmetric(starts, columns, values, diagonal);
    lower.columns.resize(edges);
    lower.values.resize(edges);
    return {std::move(diagonal), std::move(lower)};
}

template SymmetricMatrix SymmetricMatrix::from_compressed(std::span<const int32_t>, std::span<const int32_t>,
                                                          std::span<const double>);
template SymmetricMatrix SymmetricMatrix::from_compressed(std::span<const int64_t>, std::span<const int64_t>,
                                                          std::span<const double>);

SymmetricMatrix SymmetricMatrix::from_dense(size_t size, std::span<const double> entries) {
    require_square(size, size);
    if (entries.size() != size * size)
        fail("a matrix of {} rows has {} entries, but got {}", size, size * size, entries.size());
    const size_t edges = (entries.size() - std::ranges::count(entries, 0.0)) / 2;
    require_edge_count(edges);
    const auto at = [=](size_t i, size_t j) { return entries[i * size + j]; };
    Buffer<double> diagonal(size);
    LowerTriangle lower;
    lower.columns.reserve(edges);
    lower.values.reserve(edges);
    for (size_t i = 0; i < size; ++i) {
        for (size_t j = 0; j < i; ++j) {
            if (at(i, j) != at(j, i)) require_nearly_equal(at, i, j);
            if (at(i, j) == 0) continue;
            lower.columns.push_back(j);
            lower.values.push_back(at(i, j));
        }
        diagonal[i] = at(i, i);
        lower.starts.push_back(lower.values.size());
    }
    return {std::move(diagonal), std::move(lower)};
}

SymmetricMatrix::SymmetricMatrix(Buffer<double> diagonal, LowerTriangle lower)
    : diagonal_(std::move(diagonal)), lower_(std::move(lower)) {
    require_square(size(), lower_.starts.size() - 1);
    require_edge_count(edge_count());
    if (has_ragged_rows(lower_)) ragged_rows_ = rows_of_edges(lower_);
    const double* values = lower_.values.data();
    double dominance = 0, largest_value = 0, margin = 0, magnitude = 0;
    Buffer<double> sums(size());
    Buffer<uint32_t> later(size(), 0);
    sum_over_edges(
        sums.data(), [](size_t) { return 0.0; },
        [&](size_t e, size_t, size_t j, double& of_row, double& of_column) {
            largest_value = std::max(largest_value, values[e]);
            const double size = std::abs(values[e]);
            of_row += size;
            of_column += size;
            ++later[j];
        });
    uint32_t largest_degree = 0;
    bool is_sound = true;
    for (size_t i = 0; i < size(); ++i) {
        is_sound &= diagonal_[i] > 0 && std::isfinite(sums[i] + diagonal_[i]);
        margin += diagonal_[i] - sums[i];
        magnitude += diagonal_[i] + sums[i];
        dominance = std::max(dominance, sums[i] / diagonal_[i]);
        largest_degree = std::max(largest_degree, later[i] + lower_.starts[i + 1] - lower_.starts[i]);
    }
    dominance_ = dominance;
    is_attractive_ = largest_value == 0;
    if (is_attractive_ && std::isnormal(magnitude)) constant_curvature_ = margin / magnitude;
    largest_degree_ = largest_degree;
    if (is_sound) return;
    for_each_edge([&](size_t e, size_t i, size_t j) { require_finite_entry(i, j, lower_.values[e]); });
    for (size_t i = 0; i < size(); ++i) require_positive_diagonal(i, diagonal_[i]);
}

Buffer<double> SymmetricMatrix::unit_scales() const {
    Buffer<double> scales(size());
    for (size_t i = 0; i < size(); ++i) scales[i] = 1 / std::sqrt(diagonal_[i]);
    return scales;
}

Buffer<double> SymmetricMatrix::unit_values() const {
    const Buffer<double> scales = unit_scales();
    Buffer<double> values(edge_count());
    for_each_edge(
        [&](size_t e, size_t i, size_t j) { values[e] = lower_.values[e] * scales[i] * scales[j]; });
    return values;
}

}  // namespace cavity::gaussian

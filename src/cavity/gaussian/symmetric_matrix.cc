#include "cavity/gaussian/symmetric_matrix.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "cavity/base/counting_sort.h"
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

void require_edge_count(size_t edges) {
    if (edges <= SymmetricMatrix::kMostEdges) return;
    fail<LimitError>("a matrix may have {} entries below its diagonal, but this one has about {}",
                     SymmetricMatrix::kMostEdges, edges);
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

/// Rows meet the entries above the diagonal of an earlier row in the order in which it stores them, so one
/// cursor for each row finds every mirror image. This is the slow path, for those that are missing or not
/// quite equal.
template <typename Index>
struct MirrorCheck {
    std::span<const Index> starts, columns;
    std::span<const double> values;
    Buffer<Index> unmatched = Buffer<Index>(starts.size() - 1);
    bool is_sound = false;

    /// Any fault in the order of the columns leads to the slow path, so it need be looked for only there.
    [[gnu::noinline]] void require_sound_rows() {
        for (size_t i = 0; i < unmatched.size() && !is_sound; ++i)
            require_sound_row(starts, columns, i, unmatched.size());
        is_sound = true;
    }

    [[gnu::noinline]] void compare(size_t row, size_t column) const {
        const auto at = [&](size_t i, size_t j) {
            const auto own = columns.subspan(starts[i], starts[i + 1] - starts[i]);
            const auto place = std::ranges::lower_bound(own, static_cast<Index>(j));
            return place != own.end() && *place == static_cast<Index>(j)
                       ? values[starts[i] + (place - own.begin())]
                       : 0.0;
        };
        require_nearly_equal(at, row, column);
    }

    /// Moves the cursor of `row` up to the column `end`.
    [[gnu::noinline]] void catch_up(Index row, Index end) {
        require_sound_rows();
        for (Index& k = unmatched[row]; k < starts[row + 1] && columns[k] < end; ++k)
            compare(columns[k], row);
    }
};

}  // namespace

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

EdgesByColumn::EdgesByColumn(const LowerTriangle& lower)
    : rows(lower.columns.size()), edges(lower.columns.size()) {
    const size_t size = lower.starts.size() - 1;
    const auto entries = [&](const auto& add) {
        for (uint32_t i = 0; i < size; ++i) {
            for (uint32_t e = lower.starts[i]; e < lower.starts[i + 1]; ++e) add(lower.columns[e], i, e);
        }
    };
    counting_sort(size, starts, entries, [&](size_t place, uint32_t row, uint32_t edge) {
        rows[place] = row;
        edges[place] = edge;
    });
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
    MirrorCheck<Index> check{starts, columns, values};
    Index* unmatched = check.unmatched.data();
    uint32_t *lower_columns = lower.columns.data(), edges = lower.starts[0] = 0;
    double* lower_values = lower.values.data();
    for (Index i = 0; i < size; ++i) {
        Index k = starts[i];
        const Index end = starts[i + 1];
        for (Index previous = -1, j = 0; k < end && (j = columns[k]) < i; previous = j, ++k) {
            if (j <= previous) check.require_sound_rows();
            const double value = values[k];
            const Index mirror = unmatched[j];
            if (mirror < starts[j + 1] && columns[mirror] == i && values[mirror] == value) [[likely]] {
                unmatched[j] = mirror + 1;
            } else {
                check.catch_up(j, i + 1);
                check.compare(i, j);
            }
            if (value == 0) continue;
            lower_columns[edges] = j;
            lower_values[edges++] = value;
        }
        diagonal[i] = k < end && columns[k] == i ? values[k++] : 0;
        unmatched[i] = k;
        lower.starts[i + 1] = edges;
    }
    for (Index j = 0; j < size; ++j) {
        if (unmatched[j] < starts[j + 1]) check.catch_up(j, size);
    }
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
    // Going up, a row has heard from all the rows below it.
    Buffer<double> sums(size(), 0.0);
    Buffer<uint32_t> degrees(size(), 0);
    double dominance = 0, largest_value = 0, margin = 0, magnitude = 0;
    uint32_t largest_degree = 0;
    bool is_sound = true;
    for (size_t i = size(); i-- > 0;) {
        const uint32_t begin = lower_.starts[i], end = lower_.starts[i + 1];
        double sum = sums[i];
        for (uint32_t e = begin; e < end; ++e) {
            const double value = lower_.values[e];
            largest_value = std::max(largest_value, value);
            sum += std::abs(value);
            sums[lower_.columns[e]] += std::abs(value);
            ++degrees[lower_.columns[e]];
        }
        is_sound &= diagonal_[i] > 0 && std::isfinite(sum + diagonal_[i]);
        margin += diagonal_[i] - sum;
        magnitude += diagonal_[i] + sum;
        dominance = std::max(dominance, sum / diagonal_[i]);
        largest_degree = std::max(largest_degree, degrees[i] + end - begin);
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

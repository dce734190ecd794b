#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "cavity/base/buffer.h"
#include "cavity/base/error.h"

namespace cavity::gaussian {

/// The matrix is indefinite, or so nearly singular that rounding cannot tell.
struct NotPositiveDefinite : InputError {
    NotPositiveDefinite(const std::string& message, std::optional<size_t> where)
        : InputError(message), row(where) {}

    std::optional<size_t> row;  ///< A row that is involved, if one is known.
};

/// The entries left of the diagonal, by rows. Each is an *edge* of the matrix's graph.
struct LowerTriangle {
    Buffer<uint32_t> starts = {0};  ///< Row i has the edges from `starts[i]` to `starts[i + 1]`.
    Buffer<uint32_t> columns;       ///< Ascending within a row.
    Buffer<double> values;

    /// Whether the last edge of `row` goes to the row before.
    bool has_adjacent(size_t row) const {
        return starts[row + 1] > starts[row] && columns[starts[row + 1] - 1] + 1 == row;
    }
    /// Throws unless the layout is as described. Nothing else checks it.
    void check() const;
};

/// A finite symmetric matrix with a positive diagonal. The constructors refuse any other matrix, and their
/// messages count rows from 1.
///
/// Mirrored entries may differ by `kAsymmetry` sqrt(A_ii A_jj), as those of a computed product do. The lower
/// one is used.
class SymmetricMatrix {
  public:
    static constexpr double kAsymmetry = 1e-12;
    static constexpr size_t kMostEdges = size_t{1} << 29;

    /// Takes both triangles as compressed rows or columns, with sorted indices. `Index` is int32_t or
    /// int64_t.
    template <typename Index>
    static SymmetricMatrix from_compressed(std::span<const Index> starts, std::span<const Index> columns,
                                           std::span<const double> values);
    static SymmetricMatrix from_dense(size_t size, std::span<const double> entries);
    /// Keeps the zeros in `lower` as edges, so that selected inversion reaches them.
    SymmetricMatrix(Buffer<double> diagonal, LowerTriangle lower);

    size_t size() const { return diagonal_.size(); }
    size_t edge_count() const { return lower_.values.size(); }
    const Buffer<double>& diagonal() const { return diagonal_; }
    const LowerTriangle& lower() const { return lower_; }

    /// The largest ratio, over the rows i, of Σ_{j≠i} |A_ij| to A_ii.
    double dominance() const { return dominance_; }
    /// Whether `dominance()` is at most 1, but for rounding. No eigenvalue is then negative.
    bool is_dominant() const { return dominance_ <= 1 + 1e-13; }
    /// Whether no entry off the diagonal is positive.
    bool is_attractive() const { return is_attractive_; }
    /// For an attractive A, this is x^T A x / |x|^T |A| |x| at x = (1, ..., 1); otherwise it is 1. It is tiny
    /// for the commonest nearly singular matrix, a graph Laplacian plus a small diagonal.
    double constant_curvature() const { return constant_curvature_; }
    size_t largest_degree() const { return largest_degree_; }

    /// Holds each edge's row if the rows are short and vary in length at random, and is otherwise empty. One
    /// loop over the edges then avoids a mispredicted branch at the end of each row.
    const Buffer<uint32_t>& ragged_rows() const { return ragged_rows_; }
    bool is_ragged() const { return !ragged_rows_.empty(); }

    /// Calls `visit(edge, row, column)` in the order of the edges.
    template <typename Visit>
    void for_each_edge(const Visit& visit) const {
        const uint32_t *starts = lower_.starts.data(), *columns = lower_.columns.data();
        if (is_ragged()) {
            for (uint32_t e = 0; const uint32_t i : ragged_rows_) visit(e, i, columns[e]), ++e;
            return;
        }
        for (uint32_t i = 0, rows = size(); i < rows; ++i) {
            for (uint32_t e = starts[i], end = starts[i + 1]; e < end; ++e) visit(e, i, columns[e]);
        }
    }

    /// Sets each of the `totals` to `start(row)`, and calls `add(edge, row, column, row's total, column's
    /// total)` in the order of the edges.
    template <typename Total, typename Start, typename Add>
    [[gnu::always_inline]] void sum_over_edges(Total* totals, const Start& start, const Add& add) const {
        const uint32_t *starts = lower_.starts.data(), *columns = lower_.columns.data();
        const size_t rows = size();
        if (is_ragged()) {
            for (size_t i = 0; i < rows; ++i) totals[i] = start(i);
            for (size_t e = 0; const size_t i : ragged_rows_)
                add(e, i, columns[e], totals[i], totals[columns[e]]), ++e;
            return;
        }
        for (size_t i = 0, e = 0; i < rows; ++i) {
            Total own = start(i);
            for (const size_t end = starts[i + 1]; e < end; ++e)
                add(e, i, columns[e], own, totals[columns[e]]);
            totals[i] = own;
        }
    }

    /// 1 / sqrt(A_ii), which scales the diagonal to 1.
    Buffer<double> unit_scales() const;
    /// The edges' values under `unit_scales()`.
    Buffer<double> unit_values() const;

  private:
    Buffer<double> diagonal_;
    LowerTriangle lower_;
    Buffer<uint32_t> ragged_rows_;
    double dominance_ = 0, constant_curvature_ = 1;
    bool is_attractive_ = true;
    size_t largest_degree_ = 0;
};

/// Throws unless a matrix of this shape is square, and within the limit on rows.
void require_square(size_t rows, size_t columns);
/// Throws if a matrix would have too many entries below its diagonal.
void require_edge_count(size_t edges);

}  // namespace cavity::gaussian

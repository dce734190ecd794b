#pragma once

// The dense kernels of elimination. A triangular factor R is upper triangular and row-major, and holds the
// reciprocal of each diagonal entry in that entry's place.

#include <cstddef>
#include <optional>

#include "cavity/base/function_ref.h"

namespace cavity::gaussian {

/// A kernel may read this many numbers past the end of a row, so every buffer ends with as many to spare.
constexpr size_t kRowSlack = 8;

/// A view of a matrix. Only the left operand of a product, and a triangle, may have a `step` other than 1.
template <typename Number>
struct MatrixView {
    Number* data;
    size_t rows, columns;
    ptrdiff_t stride;    ///< From a row to the next.
    ptrdiff_t step = 1;  ///< From a column to the next.

    MatrixView(Number* first, size_t row_count, size_t column_count, ptrdiff_t row_stride,
               ptrdiff_t column_step = 1)
        : data(first), rows(row_count), columns(column_count), stride(row_stride), step(column_step) {}
    template <typename Other>
    MatrixView(const MatrixView<Other>& other)
        : MatrixView(other.data, other.rows, other.columns, other.stride, other.step) {}

    Number* row(ptrdiff_t i) const { return data + i * stride; }
    Number& operator()(ptrdiff_t i, ptrdiff_t j) const { return data[i * stride + j * step]; }

    MatrixView part(ptrdiff_t i, ptrdiff_t j, size_t row_count, size_t column_count) const {
        return {row(i) + j * step, row_count, column_count, stride, step};
    }
    /// All that lies below row i and right of column j, these included.
    MatrixView from(size_t i, size_t j) const { return part(i, j, rows - i, columns - j); }
    MatrixView transposed() const { return {data, columns, rows, step, stride}; }
    MatrixView upside_down() const { return {row(rows - 1), rows, columns, -stride, step}; }
    /// With its rows and its columns in reverse, which turns an upper triangle into a lower one.
    MatrixView reversed() const { return {&(*this)(rows - 1, columns - 1), rows, columns, -stride, -step}; }
};
using Block = MatrixView<double>;
using ConstBlock = MatrixView<const double>;

/// The threads for a large product. The result does not depend on their number.
struct Crew {
    size_t threads;
    FunctionRef<void()> poll;  ///< Cancels by throwing.
};

struct ProductShape {
    bool upper_only = false;  ///< What lies below the diagonal of C may be left with any values.
    bool from_zero = false;   ///< C's old values are ignored.
};

/// C -= A B.
void subtract_product(Block c, ConstBlock a, ConstBlock b, ProductShape shape, const Crew& crew);

/// X = L^-1 X, for a lower triangular L with its diagonal inverted.
void solve_lower(ConstBlock l, Block x, const Crew& crew);
inline void solve_upper(ConstBlock r, Block x, const Crew& crew) {
    solve_lower(r.reversed(), x.upside_down(), crew);
}

/// Turns the first rows of a symmetric matrix into those of its Cholesky factor R. If a pivot is not
/// positive, returns its row, and leaves that pivot on the diagonal.
std::optional<size_t> cholesky_rows(Block rows, const Crew& crew);

/// Brings a matrix into echelon form by Householder reflections, and returns the number of rows that are
/// left. Each row must be followed by zeros up to a multiple of `kRowSlack` columns. The diagonal is not
/// inverted.
///
/// The row with the largest entry becomes the pivot, so that heavy rows do not swamp light ones (Powell and
/// Reid). A row costs nothing until the columns reach its first entry.
size_t triangularise(Block matrix, const Crew& crew);

}  // namespace cavity::gaussian

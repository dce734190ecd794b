#include "cavity/glm/matrix.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/lists.h"
#include "cavity/base/parallel.h"
#include "cavity/glm/dense_view.h"

namespace cavity::glm {

SparseRows SparseRows::transposed(size_t column_count) const {
    SparseRows result{{}, columns, values};
    const auto entries = [&](const auto& add) {
        for (size_t row = 0; row + 1 < starts.size(); ++row) {
            for (size_t e = starts[row]; e < starts[row + 1]; ++e) add(columns[e], row, values[e]);
        }
    };
    counting_sort(column_count, result.starts, entries, [&](size_t place, size_t row, double value) {
        result.columns[place] = row;
        result.values[place] = value;
    });
    return result;
}

Matrix::Matrix(size_t rows, size_t columns, Kind kind) : rows_(rows), columns_(columns), kind_(kind) {
    if (rows == 0 || columns == 0) fail("the matrix is empty: its shape is {} x {}", rows, columns);
    if (std::max(rows, columns) > kMaxVariables)
        fail<LimitError>("a matrix has at most {} rows or columns, but got {} x {}", kMaxVariables, rows,
                         columns);
    require_memory(256.0 * (rows + columns), "the messages");
}

void Matrix::sweep(const Product& product, ConstFields in, Fields middle, RowStep step, Fields out) const {
    multiply(product, in, middle);
    parallel_for(product.threads, rows(), 256, step);
    multiply({true, product.squares, product.threads}, middle, out);
}

SparseRows Matrix::entries() const {
    require_memory(24.0 * rows() * columns(), "the matrix's entries");
    SparseRows result;
    std::vector<double> line(columns());
    for (size_t row = 0; row < rows(); ++row) {
        copy_row(row, line.data());
        for (size_t i = 0; i < line.size(); ++i) result.add(i, line[i]);
        result.end_row();
    }
    return result;
}

DenseMatrix::DenseMatrix(const double* entries, size_t rows, size_t columns, Order order)
    : Matrix(rows, columns, Kind::dense),
      view_(std::make_shared<DenseView>(entries, rows, columns, order == Order::row_major)) {}

DenseMatrix::DenseMatrix(const float* entries, size_t rows, size_t columns, Order order)
    : Matrix(rows, columns, Kind::dense),
      view_(std::make_shared<DenseView>(entries, rows, columns, order == Order::row_major)) {}

void DenseMatrix::multiply(const Product& product, ConstFields in, Fields out) const {
    view_->multiply(product, in, out);
}

void DenseMatrix::sweep(const Product& product, ConstFields in, Fields middle, RowStep step,
                        Fields out) const {
    view_->sweep(product, in, middle, step, out);
}

void DenseMatrix::copy_row(size_t row, double* entries) const {
    view_->visit([&](const auto* all) {
        for (size_t i = 0; i < columns(); ++i) entries[i] = all[view_->index(row, i)];
    });
}

SparseMatrix::SparseMatrix(SparseRows rows, size_t columns)
    : Matrix(std::max<size_t>(rows.starts.size(), 1) - 1, columns, Kind::sparse), by_row_(std::move(rows)) {
    const auto& [starts, indices, values] = by_row_;
    if (starts.front() != 0 || starts.back() != values.size() || indices.size() != values.size() ||
        !std::ranges::is_sorted(starts)) {
        fail("the starts of a sparse matrix's rows must rise from 0 to its {} entries", values.size());
    }
    for (const uint32_t column : indices) {
        if (column >= columns) fail("a matrix of {} columns has an entry in column {}", columns, column);
    }
    by_column_ = by_row_.transposed(columns);
}

void SparseMatrix::multiply(const Product& product, ConstFields in, Fields out) const {
    const SparseRows& lines = product.transposed ? by_column_ : by_row_;
    parallel_for(product.threads, lines.starts.size() - 1, 1024, [&](size_t begin, size_t end) {
        for (size_t line = begin; line < end; ++line) {
            const size_t first = lines.starts[line];
            const auto sum = [&](const auto& term) {
                return sum_over(lines.starts[line + 1] - first, [&](size_t e) {
                    return term(lines.values[first + e], lines.columns[first + e]);
                });
            };
            out.mean[line] = sum([&](double a, size_t i) { return a * in.mean[i]; });
            if (!product.squares) continue;
            out.between[line] = sum([&](double a, size_t i) { return a * a * in.between[i]; });
            out.within[line] = sum([&](double a, size_t i) { return a * a * in.within[i]; });
        }
    });
}

void SparseMatrix::copy_row(size_t row, double* entries) const {
    std::fill_n(entries, columns(), 0.0);
    for (size_t e = by_row_.starts[row]; e < by_row_.starts[row + 1]; ++e)
        entries[by_row_.columns[e]] = by_row_.values[e];
}

void OperatorMatrix::multiply(const Product& product, ConstFields in, Fields out) const {
    if (product.squares)
        fail("per-element variances need the matrix's entries, which an operator does not give");
    if (product.transposed) return transposed_({in.mean, rows()}, {out.mean, columns()});
    forward_({in.mean, columns()}, {out.mean, rows()});
}

void OperatorMatrix::copy_row(size_t row, double* entries) const {
    std::vector<double> unit(rows());
    unit[row] = 1;
    transposed_(unit, {entries, columns()});
}

}  // namespace cavity::glm

#include "cavity/parity/binary_matrix.h"

#include <algorithm>
#include <functional>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/lists.h"
#include "cavity/parity/bits.h"

namespace cavity {

using namespace parity;

namespace {

void check_matrix_size(size_t count, size_t limit, const char* what) {
    if (count > limit)
        fail<LimitError>("a binary matrix may have {} {}, but this one has {}", limit, what, count);
}

}  // namespace

BinaryMatrix::BinaryMatrix(size_t row_count) {
    grow_to(row_count);
}

BinaryMatrix BinaryMatrix::from_entries(size_t row_count, size_t column_count, std::span<const uint32_t> rows,
                                        std::span<const uint32_t> columns) {
    if (rows.size() != columns.size())
        fail("got {} row indices but {} column indices", rows.size(), columns.size());
    check_matrix_size(column_count, kMaxVariables, "columns");
    check_matrix_size(rows.size(), kMaxEdges, "entries");
    require_memory(8.0 * (column_count + rows.size()), "the matrix");
    BinaryMatrix matrix(row_count);

    for (size_t i = 0; i < rows.size(); ++i) {
        if (rows[i] >= row_count || columns[i] >= column_count) {
            fail("entry ({}, {}) is outside a {} x {} matrix", rows[i], columns[i], row_count, column_count);
        }
    }
    std::vector<uint32_t> starts, grouped(rows.size());
    const auto entries = [&](const auto& add) {
        for (size_t i = 0; i < rows.size(); ++i) add(columns[i], rows[i]);
    };
    counting_sort(column_count, starts, entries, [&](size_t place, uint32_t row) { grouped[place] = row; });

    Support column;
    for (size_t j = 0; j < column_count; ++j) {
        column.assign(grouped.begin() + starts[j], grouped.begin() + starts[j + 1]);
        cancel_pairs(column);
        matrix.add_column(column);
    }
    return matrix;
}

void BinaryMatrix::add_column(std::span<const uint32_t> rows) {
    if (std::ranges::adjacent_find(rows, std::greater_equal()) != rows.end()) {
        fail("the rows of column {} must ascend strictly", column_count());
    }
    check_matrix_size(column_count() + 1, kMaxVariables, "columns");
    check_matrix_size(entry_count() + rows.size(), kMaxEdges, "entries");
    if (!rows.empty()) grow_to(size_t{rows.back()} + 1);
    rows_.insert(rows_.end(), rows.begin(), rows.end());
    starts_.push_back(rows_.size());
}

void BinaryMatrix::grow_to(size_t row_count) {
    check_matrix_size(row_count, kMaxVariables, "rows");
    row_count_ = std::max(row_count_, row_count);
}

BinaryMatrix BinaryMatrix::transposed() const {
    require_memory(4.0 * (row_count_ + entry_count()), "a matrix with this many rows");
    BinaryMatrix result(column_count());
    result.rows_.resize(entry_count());
    const auto entries = [&](const auto& add) {
        for (size_t j = 0; j < column_count(); ++j) {
            for (const uint32_t row : column(j)) add(row, j);
        }
    };
    counting_sort(row_count_, result.starts_, entries,
                  [&](size_t place, size_t j) { result.rows_[place] = j; });
    return result;
}

Support BinaryMatrix::times(std::span<const uint32_t> columns) const {
    Support sum;
    for (const uint32_t j : columns) sum.insert(sum.end(), column(j).begin(), column(j).end());
    cancel_pairs(sum);
    return sum;
}

size_t BinaryMatrix::largest_column_weight() const {
    size_t most = 0;
    for (size_t j = 0; j < column_count(); ++j) most = std::max(most, column(j).size());
    return most;
}

}  // namespace cavity

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/io/check_matrix_file.h"
#include "cavity/io/plumbing/tokenizer.h"

namespace cavity {

using namespace io;

namespace {

/// Line breaks carry no meaning: the weights say how long each list is, and a 0 is padding.
class AlistParser {
  public:
    AlistParser(std::string_view text, const std::string& name)
        : in_(text, name, {.separators = ",;", .line_comment = "#"}) {}

    BinaryMatrix parse() {
        const size_t columns = in_.integer("a number of columns", kMaxVariables);
        const size_t rows = in_.integer("a number of rows", kMaxVariables);
        const size_t column_limit = in_.integer("the largest column weight");
        const size_t row_limit = in_.integer("the largest row weight");
        const Support column_weights =
            read_weights("a column's weight", columns, std::min(column_limit, rows));
        const Support row_weights = read_weights("a row's weight", rows, std::min(row_limit, columns));

        BinaryMatrix matrix(rows);
        for (size_t j = 0; j < columns; ++j)
            matrix.add_column(read_list("column", j, column_weights[j], "row", rows));
        const BinaryMatrix by_row = matrix.transposed();
        for (size_t i = 0; i < rows; ++i) {
            const Support& listed = read_list("row", i, row_weights[i], "column", columns);
            Support differences;
            std::ranges::set_symmetric_difference(listed, by_row.column(i), std::back_inserter(differences));
            if (differences.empty()) continue;
            const bool in_row = std::ranges::binary_search(listed, differences[0]);
            in_.fail_at(
                list_start_,
                fmt::format("the two halves disagree: row {0} {2} column {1}, but column {1} {3} row {0}",
                            i + 1, differences[0] + 1, in_row ? "lists" : "does not list",
                            in_row ? "does not list" : "lists"));
        }
        skip_padding();
        in_.expect_end();
        return matrix;
    }

  private:
    Support read_weights(std::string_view what, size_t count, size_t most) {
        Support weights;
        while (weights.size() < count) weights.push_back(in_.integer(what, most));
        return weights;
    }

    void skip_padding() {
        while (in_.accept("0")) continue;
    }

    const Support& read_list(std::string_view owner, size_t index, size_t weight, std::string_view item,
                             size_t count) {
        skip_padding();
        list_start_ = in_.position();
        list_.clear();
        while (list_.size() < weight) {
            const size_t start = in_.position();
            const uint64_t entry = in_.integer(item == "row" ? "a row's number" : "a column's number");
            if (entry == 0 || entry > count) {
                in_.fail_at(start,
                            fmt::format("{} {} has weight {}, so expected a {} from 1 to {}, but got {}",
                                        owner, index + 1, weight, item, count, entry));
            }
            list_.push_back(entry - 1);
        }
        std::ranges::sort(list_);
        if (const auto twice = std::ranges::adjacent_find(list_); twice != list_.end()) {
            in_.fail_at(list_start_,
                        fmt::format("{} {} lists {} {} twice", owner, index + 1, item, *twice + 1));
        }
        return list_;
    }

    Tokenizer in_;
    Support list_;
    size_t list_start_ = 0;
};

/// A code has fewer checks than bits. The ldpc package ends each list with a space, but so do other writers,
/// so that counts only where the shape says nothing.
bool may_have_rows_first(const BinaryMatrix& matrix, std::string_view text) {
    if (matrix.row_count() == matrix.column_count())
        return text.find(" \n") != text.npos || text.find(" \r") != text.npos;
    return matrix.row_count() > matrix.column_count() &&
           text != written_by([&](Output& out) { write_alist(matrix, out); });
}

}  // namespace

BinaryMatrix parse_alist(std::string_view text, const std::string& name, AlistOrder order) {
    BinaryMatrix matrix = AlistParser(text, name).parse();
    if (order == AlistOrder::rows_first) return matrix.transposed();
    if (order == AlistOrder::automatic && may_have_rows_first(matrix, text)) {
        fail(
            "{}: read as MacKay defines the format, this has {} rows and {} columns, but the ldpc package "
            "puts the rows first; say which with --alist-order rows-first or columns-first (alist_order= of "
            "codes.load)",
            name, matrix.row_count(), matrix.column_count());
    }
    return matrix;
}

void write_alist(const BinaryMatrix& matrix, Output& out) {
    const BinaryMatrix by_row = matrix.transposed();
    out << matrix.column_count() << ' ' << matrix.row_count() << '\n';
    out << matrix.largest_column_weight() << ' ' << by_row.largest_column_weight() << '\n';
    for (const BinaryMatrix* half : {&matrix, &by_row}) {
        for (size_t j = 0; j < half->column_count(); ++j) out << (j > 0 ? " " : "") << half->column(j).size();
        out << '\n';
    }
    // The lists are padded with zeros, as MacKay's own programs need.
    for (const BinaryMatrix* half : {&matrix, &by_row}) {
        const size_t width = half->largest_column_weight();
        for (size_t j = 0; j < half->column_count(); ++j) {
            const auto list = half->column(j);
            for (size_t i = 0; i < width; ++i)
                out << (i > 0 ? " " : "") << (i < list.size() ? list[i] + 1 : 0);
            out << '\n';
        }
    }
}

}  // namespace cavity

#include "cavity/io/arrays/matrix_market.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/lists.h"
#include "cavity/io/plumbing/tokenizer.h"
#include "cavity/io/plumbing/whole_file.h"

namespace cavity::io {

namespace {

class MatrixMarketParser {
  public:
    MatrixMarketParser(std::string_view text, const std::string& name)
        : in_(text, name, {.line_comment = "%", .lines = true}) {
        // The banner starts like a comment, so it needs a tokenizer without them.
        Tokenizer banner(text, name, {.lines = true});
        read_banner(banner);
    }

    CoordinateMatrix parse() {
        in_.next_line();
        const size_t sizes = in_.position();
        matrix_.row_count = in_.integer("a number of rows", kMaxVariables);
        matrix_.column_count = in_.integer("a number of columns", kMaxVariables);
        if (mirror_ != 0 && matrix_.row_count != matrix_.column_count) {
            in_.fail_at(sizes, fmt::format("a symmetric matrix must be square, but this one is {} x {}",
                                           matrix_.row_count, matrix_.column_count));
        }
        is_array_ ? read_array() : read_coordinates();
        if (in_.next_line())
            in_.fail_expecting(fmt::format("the end of the file after {} entries", promised_));
        sort_entries();
        add_repeated_entries();
        return std::move(matrix_);
    }

  private:
    using Entry = CoordinateMatrix::Entry;
    static constexpr auto kPlace = [](const Entry& entry) {
        return uint64_t{entry.column} << 32 | entry.row;
    };

    void read_banner(Tokenizer& banner) {
        banner.next_line();
        if (!banner.accept("%%MatrixMarket") && !banner.accept("%MatrixMarket")) {
            banner.fail_expecting("a first line such as '%%MatrixMarket matrix coordinate real general'");
        }
        banner.expect("matrix");
        is_array_ = banner.accept("array");
        if (!is_array_ && !banner.accept("coordinate")) banner.fail_expecting("'coordinate' or 'array'");
        is_pattern_ = !is_array_ && banner.accept("pattern");
        if (!is_pattern_ && !banner.accept("real") && !banner.accept("double") && !banner.accept("integer") &&
            !banner.accept("unsigned-integer")) {
            banner.fail_expecting(is_array_ ? "'real' or 'integer'" : "'real', 'integer' or 'pattern'");
        }
        matrix_.symmetric = banner.accept("symmetric") || banner.accept("hermitian");
        mirror_ = matrix_.symmetric ? 1 : banner.accept("skew-symmetric") ? -1 : 0;
        if (mirror_ == 0 && !banner.accept("general"))
            banner.fail_expecting("'general', 'symmetric' or 'skew-symmetric'");
    }

    void read_coordinates() {
        promised_ = in_.integer("a number of entries", kMaxEdges);
        matrix_.entries.reserve(std::min(promised_, in_.remaining().size() / 4) * (mirror_ != 0 ? 2 : 1));
        int triangle = 0;
        for (size_t done = 0; done < promised_; ++done) {
            in_.expect_end();
            find_entry(done);
            const size_t start = in_.position();
            const uint32_t row = read_index("a row", matrix_.row_count);
            const uint32_t column = read_index("a column", matrix_.column_count);
            const int side = (row > column) - (row < column);
            if (mirror_ != 0 && side * triangle < 0) {
                in_.fail_at(start,
                            "a symmetric file stores one triangle, but this one has entries in both; "
                            "if it is the whole matrix, its first line must say 'general'");
            }
            if (side != 0) triangle = side;
            const double value = is_pattern_ ? 1 : read_value();
            if (mirror_ < 0 && side == 0 && value != 0)
                in_.fail_at(start, "a skew-symmetric matrix has a zero diagonal");
            add(row, column, value);
        }
        in_.expect_end();
    }

    /// The entries come by columns, and in a symmetric matrix only from the diagonal down.
    void read_array() {
        in_.expect_end();
        const size_t rows = matrix_.row_count;
        promised_ = mirror_ == 0 ? rows * matrix_.column_count : rows * (rows + mirror_) / 2;
        size_t done = 0;
        for (size_t column = 0; done < promised_; ++column) {
            for (size_t row = mirror_ == 0 ? 0 : column + (mirror_ < 0); row < rows; ++row) {
                find_entry(done++);
                add(row, column, read_value());
            }
        }
    }

    void find_entry(size_t done) {
        if (in_.next_line()) return;
        in_.fail_at(in_.position(),
                    fmt::format("expected {} entries, but the file ends after {}", promised_, done));
    }

    uint32_t read_index(std::string_view what, size_t count) {
        const size_t start = in_.position();
        const uint64_t index = in_.integer(what);
        if (index >= 1 && index <= count) return index - 1;
        in_.fail_at(start, fmt::format("expected {} from 1 to {}, but got {}", what, count, index));
    }

    double read_value() {
        const size_t start = in_.position();
        const double value = in_.number("the entry's value");
        if (!std::isfinite(value))
            in_.fail_at(start, fmt::format("an entry must be finite, but got {}", value));
        return value;
    }

    void add(uint32_t row, uint32_t column, double value) {
        if (value == 0) return;
        matrix_.entries.push_back({row, column, value});
        if (mirror_ != 0 && row != column) matrix_.entries.push_back({column, row, mirror_ * value});
    }

    void sort_entries() {
        Buffer<Entry>& entries = matrix_.entries;
        if (std::ranges::is_sorted(entries, {}, kPlace)) return;
        if (matrix_.column_count > entries.size()) return void(std::ranges::stable_sort(entries, {}, kPlace));
        // In most files, grouping the entries by column leaves each column sorted.
        auto columns = Lists<Entry>::grouped(matrix_.column_count, [&](const auto& add) {
            for (const Entry& entry : entries) add(entry.column, entry);
        });
        entries = std::move(columns.items);
        for (size_t j = 0; j < matrix_.column_count; ++j) {
            const std::span column(entries.data() + columns.starts[j],
                                   entries.data() + columns.starts[j + 1]);
            if (!std::ranges::is_sorted(column, {}, kPlace)) std::ranges::stable_sort(column, {}, kPlace);
        }
    }

    void add_repeated_entries() {
        Buffer<Entry>& entries = matrix_.entries;
        for (size_t i = 1; i < entries.size(); ++i) {
            if (kPlace(entries[i]) == kPlace(entries[i - 1]))
                entries[i].value += std::exchange(entries[i - 1].value, 0);
        }
        std::erase_if(entries, [](const Entry& entry) { return entry.value == 0; });
    }

    Tokenizer in_;
    bool is_array_ = false;
    bool is_pattern_ = false;
    /// The factor between an entry and its image across the diagonal; 0 in a general matrix.
    int mirror_ = 0;
    size_t promised_ = 0;
    CoordinateMatrix matrix_;
};

}  // namespace

CoordinateMatrix parse_matrix_market(std::string_view text, const std::string& name) {
    return MatrixMarketParser(text, name).parse();
}

BinaryMatrix read_binary_matrix(const std::string& path) {
    return to_binary_matrix(parse_whole(path, parse_matrix_market), path);
}

BinaryMatrix to_binary_matrix(const CoordinateMatrix& matrix, const std::string& name) {
    Support rows;
    Support columns;
    for (const auto [row, column, value] : matrix.entries) {
        if (value != std::floor(value)) {
            fail("{}: a binary matrix holds whole numbers, but row {}, column {} is {}", name, row + 1,
                 column + 1, value);
        }
        if (std::fmod(value, 2) == 0) continue;
        rows.push_back(row);
        columns.push_back(column);
    }
    return BinaryMatrix::from_entries(matrix.row_count, matrix.column_count, rows, columns);
}

}  // namespace cavity::io

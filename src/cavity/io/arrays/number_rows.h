#pragma once

// The rules for reading a table of numbers, which every reader of one shares. See docs/tables.md.

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "cavity/base/buffer.h"
#include "cavity/io/plumbing/csv_reader.h"
#include "cavity/io/table_options.h"

namespace cavity::io {

/// A first row such as 0,1,2, or one of whole numbers above floats, which is either data or the header that
/// pandas gives unnamed columns.
struct NumberedRow {
    std::string place;       ///< "name:line".
    YesOrNo said;            ///< The value of --header.
    bool looks_like_header;  ///< Its numbers are formatted unlike those of the row below.

    /// The table's expected size decides first, then `said`, then `looks_like_header`. Throws if none does.
    bool is_header(bool fits_as_data, bool fits_as_header) const;
};

/// Streams lines of numbers, separated by commas, semicolons, tabs or spaces. Blank rows, comments after '#'
/// and lines of text above the numbers are skipped, and so is a first column whose heading is empty.
class NumberRows {
  public:
    /// A `vector` is one row or one column, and `columns` are one or more vectors side by side. Only `llrs`
    /// may be infinite. `bits` need no separators, and rows of `probabilities` may differ in length.
    enum class Content { matrix, columns, vector, llrs, bits, probabilities };

    /// Reads ahead until the layout is known. The input or the text must outlive the rows.
    NumberRows(Input& input, Content content, const TableOptions& options);
    NumberRows(std::string_view text, std::string name, Content content, const TableOptions& options);

    /// Present if the first row to be read may be a header. A row that cannot be data is already skipped.
    const std::optional<NumberedRow>& numbered_row() const { return numbered_row_; }

    /// Appends the next row's numbers, and returns how many there are; 0 at the end.
    size_t read(Buffer<double>& values);

    /// `read` in two steps, without its check that the rows are equally long. `parse` gives 0 for a blank
    /// row.
    std::optional<std::string_view> next_line();
    size_t parse(std::string_view line, Buffer<double>& values);

    /// "name:line" of the line last handed out.
    std::string place() const;

  private:
    using LineSource = std::function<std::optional<std::string_view>()>;

    NumberRows(LineSource source, std::string name, Content content, const TableOptions& options);

    std::optional<std::string_view> peek_row(size_t index);
    bool skip_headings();
    bool is_heading();
    bool is_word(std::string_view cell);
    void find_separator(std::string_view line);
    bool is_one_column_with_decimal_commas();
    void find_numbered_row(YesOrNo said);
    bool are_numbered(size_t first) const;
    bool are_all_floats_after_first();
    /// Strips a comment. The result is empty for a row that has only separators.
    static std::string_view without_comment(std::string_view line);
    static bool may_mark_thousands(std::string_view cell);

    bool read_plain_line(std::string_view line, Buffer<double>& values) const;
    bool read_plain_bits(std::string_view line, Buffer<double>& values) const;
    void read_cells(std::string_view line, Buffer<double>& values);
    void read_words(std::string_view line, Buffer<double>& values);
    void read_number(std::string_view cell, size_t column, Buffer<double>& values);
    bool is_allowed(double value) const;
    std::optional<double> number_in(std::string_view cell);

    LineSource source_;
    std::string name_;
    Content content_;
    DecimalMark decimal_;

    struct Line {
        std::string text;
        size_t number;
    };
    std::deque<Line> ahead_;  ///< Rows that were looked at, and are still to be handed out.
    std::string in_hand_;
    size_t lines_taken_ = 0, line_number_ = 0;

    /// The last line of text above the numbers.
    struct Heading {
        size_t cells = 0;
        char separator = 0;
    } heading_;
    std::optional<NumberedRow> numbered_row_;
    char separator_ = ' ';
    bool has_row_labels_ = false;
    size_t width_ = 0;

    CsvRecord cells_;
    std::string scratch_;
};

/// Whether the text has only the characters '0' and '1'.
bool is_bit_string(std::string_view text);

}  // namespace cavity::io

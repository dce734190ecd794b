// Detects from its first lines how a table of numbers is written.

#include <algorithm>
#include <array>

#include "cavity/base/fail.h"
#include "cavity/base/out_of_memory.h"
#include "cavity/base/text.h"
#include "cavity/io/arrays/number_rows.h"
#include "cavity/io/plumbing/plain_text.h"

namespace cavity::io {

namespace {

bool are_digits(std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Whether it is a number with neither a point nor an exponent.
bool is_bare_integer(std::string_view text) {
    return are_digits(text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0));
}

/// Whether this is a row of bits with a typo at its start, as in O110 or x 1 1 0, and so not a title.
bool is_bits_after_a_typo(const CsvRecord& cells) {
    std::string rest(cells.size() == 1 && !cells[0].empty() ? cells[0].substr(1) : "");
    for (size_t k = 1; k < cells.size(); ++k) rest += cells[k];
    return rest.size() > 2 && is_bit_string(rest);
}

}  // namespace

bool NumberedRow::is_header(bool fits_as_data, bool fits_as_header) const {
    if (fits_as_data != fits_as_header) return fits_as_header;
    if (said == YesOrNo::yes || looks_like_header) return true;
    if (!fits_as_data) return false;
    fail(
        "{}: this row of whole numbers may be data or the header that pandas gives unnamed columns; say "
        "which with --header yes or --header no",
        place);
}

NumberRows::NumberRows(LineSource source, std::string name, Content content, const TableOptions& options)
    : source_(std::move(source)), name_(std::move(name)), content_(content), decimal_(options.decimal) {
    read_within_memory(name_, [&] {
        if (!skip_headings()) return;
        if (is_one_column_with_decimal_commas()) separator_ = ' ';
        if (options.header != YesOrNo::no) find_numbered_row(options.header);
    });
}

std::string_view NumberRows::without_comment(std::string_view line) {
    // A spreadsheet's errors start like a comment, but stand where a number should.
    const std::string_view comment = line.substr(std::min(line.find('#'), line.size()));
    if (std::ranges::none_of(std::array{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"},
                             [&](const char* error) { return comment.starts_with(error); })) {
        line.remove_suffix(comment.size());
    }
    return line.find_first_not_of(" \t,;\"\x1a") == std::string_view::npos ? "" : line;
}

bool NumberRows::may_mark_thousands(std::string_view cell) {
    const size_t comma = cell.find(',');
    return comma != std::string_view::npos && cell.size() == comma + 4 &&
           are_digits(cell.substr(comma + 1)) && !cell.starts_with('0') && !cell.starts_with("-0");
}

/// Looks ahead to the `index`-th line that is not blank, without consuming it.
std::optional<std::string_view> NumberRows::peek_row(size_t index) {
    while (ahead_.size() <= index) {
        std::optional<std::string_view> line = source_();
        if (!line) return std::nullopt;
        line = without_comment(++lines_taken_ == 1 ? plain_text(*line, name_) : *line);
        if (!line->empty()) ahead_.push_back({std::string(*line), lines_taken_});
    }
    return ahead_[index].text;
}

/// Skips titles and headers, and returns whether a row of data follows them.
bool NumberRows::skip_headings() {
    while (const std::optional<std::string_view> line = peek_row(0)) {
        find_separator(*line);
        if (!is_heading()) return true;
        has_row_labels_ = separator_ != ' ' && cells_[0].empty();
        heading_ = {cells_.used(), separator_};
        ahead_.pop_front();
    }
    if (heading_.cells > 0) fail("{}: expected rows of numbers, but found none", name_);
    return false;
}

/// Also fills `cells_`. A comma is tried last, since beside another separator it is a decimal mark.
void NumberRows::find_separator(std::string_view line) {
    for (const char separator : {';', '\t', '|', ','}) {
        separator_ = separator;
        if (!cells_.parse(line, separator) || cells_.size() == 1) continue;
        if (separator != '\t' || cells_.used() > 1) return;
    }
    separator_ = ' ';
    if (!cells_.parse(line, separator_)) fail("{}:{}: a quote is never closed", name_, ahead_[0].number);
}

/// A header is all words, and a title starts with one. Anything else is data, perhaps with a fault in it.
bool NumberRows::is_heading() {
    if (cells_[0].empty() && are_numbered(1)) return true;  // pandas leaves the index without a heading.
    if (content_ == Content::bits && is_bits_after_a_typo(cells_)) return false;
    for (size_t k = 0; k < cells_.used(); ++k) {
        if (cells_[k].empty()) continue;
        if (!is_word(cells_[k])) return false;
        if (separator_ == ' ') break;
    }
    return true;
}

bool NumberRows::is_word(std::string_view cell) {
    const bool is_gap = std::ranges::any_of(std::array{"NA", "N/A", "<NA>", "null", "None"},
                                            [&](const char* gap) { return equal_ignoring_case(cell, gap); });
    const bool is_minus = cell.starts_with("\u2212");
    return !is_gap && !is_minus && cell.find_first_of("0123456789+-.?#") != 0 && !number_in(cell);
}

/// Whether the cells from `first` on are 0, 1, 2 and so on.
bool NumberRows::are_numbered(size_t first) const {
    for (size_t k = first; k < cells_.used(); ++k) {
        if (cells_[k] != std::to_string(k - first)) return false;
    }
    return true;
}

/// Rows such as 1,5 and 2,25 are two columns of integers, or one column of fractions. Most files soon have a
/// row that can be only one of the two: 1,-5 or 1.5,2 for the first, and 3 or 1,05 for the second.
bool NumberRows::is_one_column_with_decimal_commas() {
    constexpr size_t kMostRowsAhead = 1000;
    if (content_ == Content::bits || (separator_ != ',' && cells_.size() > 1)) return false;
    if (heading_.separator == ',' && heading_.cells > 1) return false;
    bool has_comma = false, is_one_column = false, has_decimal_comma = false;
    size_t rows = 0;
    for (std::optional<std::string_view> row; rows < kMostRowsAhead && (row = peek_row(rows)); ++rows) {
        const std::string_view text = trim(*row);
        const size_t comma = text.find(',');
        if (comma == std::string_view::npos) {
            if (text.find('.') != std::string_view::npos || !number_in(text)) return false;
            is_one_column |= content_ != Content::matrix;  // In a matrix, a short row is more likely a fault.
            continue;
        }
        const std::string_view whole = text.substr(0, comma), rest = text.substr(comma + 1);
        const std::string_view fraction = rest.substr(0, rest.find_first_of("eE"));
        if (!is_bare_integer(whole) || !are_digits(fraction) || rest.find(',') != std::string_view::npos)
            return false;
        has_comma = true;
        has_decimal_comma |= !may_mark_thousands(text);
        is_one_column |= whole == "-0" || (fraction.size() > 1 && fraction[0] == '0');
    }
    if (!has_comma || (!is_one_column && decimal_ == DecimalMark::point)) return false;
    if (!is_one_column && decimal_ == DecimalMark::automatic) {
        const bool has_one_name = heading_.cells == 1;
        if (rows == 1 || (content_ == Content::matrix && (rows == 2 || !has_one_name))) return false;
        const bool cannot_be_two = content_ == Content::vector || content_ == Content::llrs;
        if (content_ != Content::probabilities && !(cannot_be_two && has_one_name)) {
            fail(
                "{}:{}: {} may be two numbers, or one with a decimal comma; say which with --decimal point "
                "or "
                "--decimal comma",
                name_, ahead_[0].number, quote_input(ahead_[0].text));
        }
    }
    if (has_decimal_comma) decimal_ = DecimalMark::comma;
    return true;
}

/// Whether no number in the next few rows is a bare integer.
bool NumberRows::are_all_floats_after_first() {
    constexpr size_t kRowsAhead = 20;
    for (size_t row = 1; row <= kRowsAhead && peek_row(row); ++row) {
        if (!cells_.parse(ahead_[row].text, separator_)) return false;
        for (size_t k = 0; k < cells_.used(); ++k) {
            if (is_bare_integer(cells_[k])) return false;
        }
    }
    return true;
}

void NumberRows::find_numbered_row(YesOrNo said) {
    if (!peek_row(1) || !cells_.parse(ahead_[0].text, separator_)) return;
    const size_t width = cells_.used();
    const bool has_header = heading_.cells == width && heading_.separator == separator_;
    // One command reads both bits and probabilities, and `--header yes` may be meant for only one file.
    const bool takes_any_row =
        said == YesOrNo::yes && content_ != Content::bits && content_ != Content::probabilities;
    if (has_header || has_row_labels_) return;
    const bool counts_from_zero = are_numbered(0);
    // A slice of a pandas DataFrame keeps its columns' numbers, so any row of whole numbers may be a header.
    // That is considered only for tables whose expected size can settle the question.
    bool may_be_labels =
        content_ == Content::matrix || content_ == Content::columns || content_ == Content::vector;
    for (size_t k = 0; k < width; ++k) may_be_labels &= are_digits(cells_[k]);
    // pandas writes every float with a point or an exponent, and a truth value as a word.
    bool is_unlike_next = cells_.parse(ahead_[1].text, separator_) && cells_.used() == width;
    for (size_t k = 0; k < cells_.used(); ++k) is_unlike_next &= !is_bare_integer(cells_[k]);
    may_be_labels &= is_unlike_next && (separator_ != ' ' || width == 1) && are_all_floats_after_first();
    if (!takes_any_row && !counts_from_zero && !may_be_labels) return;
    if ((width > 2 && !is_allowed(2)) || (content_ == Content::bits && is_unlike_next))
        return ahead_.pop_front();
    // A short row may count from 0 by chance.
    numbered_row_ = {fmt::format("{}:{}", name_, ahead_[0].number), said,
                     is_unlike_next && counts_from_zero && width > 2 && separator_ != ' '};
}

}  // namespace cavity::io

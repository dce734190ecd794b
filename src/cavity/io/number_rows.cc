#include "cavity/io/number_rows.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"
#include "cavity/io/plain_text.h"

namespace cavity {

namespace {

/// These start like a comment, but stand where a number should.
bool has_spreadsheet_error(std::string_view text) {
    text.remove_prefix(std::min(text.find('#'), text.size()));
    return std::ranges::any_of(std::array{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"},
                               [&](const char* error) { return text.starts_with(error); });
}

}  // namespace

void NumberRows::read_line(std::string_view line, size_t line_number, Buffer<double>& values) {
    if (line_number == 1) line = plain_text(line, name_);
    if (!has_spreadsheet_error(line)) line = line.substr(0, line.find('#'));
    if (line.find_first_not_of(" \t,;\"") == std::string_view::npos) return;
    const size_t before = values.size();
    if (row_count_ == 0 || has_row_labels_ || !read_plain_line(line, values)) {
        values.resize(before);
        if (row_count_ == 0 || separator_ == 0) separator_ = separator_of(line);
        if (!cells_.parse(line, separator_)) fail("{}:{}: a quote is never closed", name_, line_number);
        if (row_count_ == 0 && is_heading()) {
            has_row_labels_ = separator_ != ' ' && cells_[0].empty();
            headed_columns_ = separator_ != ' ' ? cells_.used() : 0;
            return;
        }
        read_cells(line_number, values);
    }
    count_row(values.size() - before, line_number);
}

void NumberRows::count_row(size_t width, size_t line_number) {
    if (row_count_++ > 0 && width != width_)
        fail("{}:{}: expected {} numbers, as in the rows above, but got {}", name_, line_number, width_,
             width);
    width_ = width;
}

/// The usual line, with nothing but numbers and one separator between them, needs no cells.
bool NumberRows::read_plain_line(std::string_view line, Buffer<double>& values) const {
    for (const char *next = line.data(), *end = next + line.size();; ++next) {
        double value = 0;
        const auto [stop, error] = std::from_chars(next, end, value);
        if (error != std::errc() || !is_allowed(value)) return false;
        values.push_back(value);
        next = stop;
        if (next == end || *next != separator_) return next == end;
    }
}

void NumberRows::read_cells(size_t line_number, Buffer<double>& values) {
    // Separators at the end of a row are padding, except under a heading.
    const size_t used = std::max(cells_.used(), std::min(cells_.size(), headed_columns_));
    for (size_t k = has_row_labels_; k < used; ++k) {
        if (separator_ == ' ' && cells_[k].empty()) continue;
        const std::optional<double> value = number_in(cells_[k]);
        if (!value || !is_allowed(*value)) {
            fail("{}:{}: expected a {}number in column {}, but got {}", name_, line_number,
                 infinities_ == Infinities::refused ? "finite " : "", k + 1, quote_input(cells_[k]));
        }
        values.push_back(*value);
    }
}

bool NumberRows::is_allowed(double value) const {
    return infinities_ == Infinities::allowed ? !std::isnan(value) : std::isfinite(value);
}

/// A comma comes last, since beside another separator it is a decimal mark.
char NumberRows::separator_of(std::string_view line) {
    for (const char separator : {';', '\t', '|', ','}) {
        if (!cells_.parse(line, separator) || cells_.size() == 1) continue;
        if (separator != '\t' || cells_.used() > 1) return separator;
    }
    return ' ';
}

/// A header is all words, and a title starts with one. Anything else is data, perhaps with a fault in it.
bool NumberRows::is_heading() {
    // As pandas writes it: nothing above the index, and then 0, 1, 2 and so on.
    size_t numbered = cells_[0].empty() ? 1 : 0;
    while (numbered > 0 && numbered < cells_.used() && cells_[numbered] == std::to_string(numbered - 1))
        ++numbered;
    if (numbered == cells_.used()) return true;
    for (size_t k = 0; k < cells_.used(); ++k) {
        if (cells_[k].empty()) continue;
        if (!is_word(cells_[k])) return false;
        if (separator_ == ' ') break;
    }
    return true;
}

bool NumberRows::is_word(std::string_view cell) {
    const bool is_gap = std::ranges::any_of(std::array{"NA", "N/A", "null", "None"},
                                            [&](const char* gap) { return equal_ignoring_case(cell, gap); });
    const bool is_minus = cell.starts_with("\u2212");
    return !is_gap && !is_minus && cell.find_first_of("0123456789+-.?#") != 0 && !number_in(cell);
}

std::optional<double> NumberRows::number_in(std::string_view cell) {
    if (cell.starts_with('+')) cell.remove_prefix(1);
    if (const size_t comma = cell.find(','); comma != std::string_view::npos) {
        const bool may_mark_thousands =
            cell.size() == comma + 4 && !cell.starts_with("0") && !cell.starts_with("-0");
        if (may_mark_thousands && separator_ != ';') return std::nullopt;
        scratch_ = cell;
        scratch_[comma] = '.';
        cell = scratch_;
    }
    return to_number<double>(cell);
}

}  // namespace cavity

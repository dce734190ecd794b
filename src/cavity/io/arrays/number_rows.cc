// Reads the rows of a table. number_layout.cc detects how they are written.

#include "cavity/io/arrays/number_rows.h"

#include <charconv>
#include <cmath>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/out_of_memory.h"
#include "cavity/base/text.h"
#include "cavity/io/plumbing/plain_text.h"
#include "cavity/io/plumbing/tokenizer.h"

namespace cavity::io {

namespace {

/// Removes the next run of characters that are not among `separators` from the text, and returns it.
std::string_view take_word(std::string_view& text, std::string_view separators) {
    text.remove_prefix(std::min(text.find_first_not_of(separators), text.size()));
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(word.size());
    return word;
}

/// The logarithm of a decimal number's magnitude, however large its exponent; 0 for any other text.
double log_of_size(std::string_view text) {
    return log_of_decimal(text.substr(text.starts_with('-') ? 1 : 0)).value_or(0);
}

}  // namespace

NumberRows::NumberRows(Input& input, Content content, const TableOptions& options)
    : NumberRows([&input] { return input.read_line(); }, input.name(), content, options) {}

NumberRows::NumberRows(std::string_view text, std::string name, Content content, const TableOptions& options)
    : NumberRows([text]() mutable { return text.empty() ? std::nullopt : std::optional(take_line(text)); },
                 std::move(name), content, options) {}

std::string NumberRows::place() const {
    return fmt::format("{}:{}", name_, line_number_);
}

std::optional<std::string_view> NumberRows::next_line() {
    if (ahead_.empty()) {
        line_number_ = ++lines_taken_;
        return source_();
    }
    in_hand_ = std::move(ahead_.front().text);
    line_number_ = ahead_.front().number;
    ahead_.pop_front();
    return in_hand_;
}

size_t NumberRows::read(Buffer<double>& values) {
    while (const std::optional<std::string_view> line = next_line()) {
        const size_t count = parse(*line, values);
        if (count == 0) continue;
        if (width_ != 0 && count != width_ && content_ != Content::probabilities) {
            fail("{}: expected {} numbers, as in the rows above, but got {}{}", place(), width_, count,
                 width_ == 2 && count == 1 && separator_ == ',' ? "; for decimal commas, give --decimal comma"
                                                                : "");
        }
        return width_ = count;
    }
    return 0;
}

size_t NumberRows::parse(std::string_view line, Buffer<double>& values) {
    const size_t before = values.size();
    read_within_memory(name_, [&] {
        const bool are_bits = content_ == Content::bits;
        if (!has_row_labels_ && (are_bits ? read_plain_bits(line, values) : read_plain_line(line, values)))
            return;
        values.resize(before);
        line = without_comment(line);
        if (line.empty()) return;
        if (!has_row_labels_ && (are_bits || content_ == Content::probabilities))
            return read_words(line, values);
        read_cells(line, values);
    });
    return values.size() - before;
}

/// The fast path, for a line with nothing but numbers and one separator between them.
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

bool NumberRows::read_plain_bits(std::string_view line, Buffer<double>& values) const {
    size_t size = values.size();
    values.resize(size + line.size());
    for (const char c : line) {
        if (c == '0' || c == '1') {
            values[size++] = c - '0';
        } else if (c != separator_) {
            return false;
        }
    }
    values.resize(size);
    return true;
}

void NumberRows::read_cells(std::string_view line, Buffer<double>& values) {
    if (!cells_.parse(line, separator_)) fail("{}: a quote is never closed", place());
    // Separators at the end of a row are padding, except under a heading.
    const size_t headed = heading_.separator == ' ' ? 0 : heading_.cells;
    const size_t used = std::max(cells_.used(), std::min(cells_.size(), headed));
    for (size_t k = has_row_labels_ ? 1 : 0; k < used; ++k) {
        if (separator_ != ' ' || !cells_[k].empty()) read_number(cells_[k], k + 1, values);
    }
}

/// Bits and probabilities are counted by their readers, so any mixture of separators is safe for them.
void NumberRows::read_words(std::string_view line, Buffer<double>& values) {
    constexpr std::string_view kSpaces = " \t;|\"\x1a";
    const bool takes_decimal_commas = content_ != Content::bits || separator_ == ';' || separator_ == '\t';
    size_t column = 0;
    for (std::string_view word; !(word = take_word(line, kSpaces)).empty();) {
        const std::optional<double> whole = takes_decimal_commas ? number_in(word) : std::nullopt;
        const std::string_view separators = whole && is_allowed(*whole) ? "" : ",";
        for (std::string_view cell; !(cell = take_word(word, separators)).empty();)
            read_number(cell, ++column, values);
    }
}

void NumberRows::read_number(std::string_view cell, size_t column, Buffer<double>& values) {
    if (content_ == Content::bits && !cell.empty() && is_bit_string(cell)) {
        for (const char c : cell) values.push_back(c - '0');
        return;
    }
    const std::optional<double> value = number_in(cell);
    if (value && is_allowed(*value)) return values.push_back(*value);
    if (!value && log_of_size(cell) > 0) fail("{}: {} is too large for float64", place(), quote_input(cell));
    const char* wanted = content_ == Content::bits            ? "only the bits 0 and 1"
                         : content_ == Content::probabilities ? "a probability between 0 and 1"
                         : content_ == Content::llrs          ? "a number"
                                                              : "a finite number";
    fail("{}: expected {} in column {}, but got {}{}", place(), wanted, column, quote_input(cell),
         !value && may_mark_thousands(cell) ? "; if that comma is a decimal mark, give --decimal comma" : "");
}

bool NumberRows::is_allowed(double value) const {
    switch (content_) {
        case Content::bits:
            return value == 0 || value == 1;
        case Content::probabilities:
            return value >= 0 && value <= 1;
        case Content::llrs:
            return !std::isnan(value);
        default:
            return std::isfinite(value);
    }
}

std::optional<double> NumberRows::number_in(std::string_view cell) {
    if (content_ == Content::bits && equal_ignoring_case(cell, "true")) return 1;
    if (content_ == Content::bits && equal_ignoring_case(cell, "false")) return 0;
    if (cell.starts_with('+')) cell.remove_prefix(1);
    if (const size_t comma = cell.find(','); comma != std::string_view::npos) {
        if (may_mark_thousands(cell) && separator_ != ';' && decimal_ != DecimalMark::comma)
            return std::nullopt;
        scratch_ = cell;
        scratch_[comma] = '.';
        cell = scratch_;
    }
    if (const std::optional<double> value = to_number<double>(cell)) return value;
    return log_of_size(cell) < 0 ? std::optional(0.0) : std::nullopt;  // It is too small for float64.
}

bool is_bit_string(std::string_view text) {
    unsigned char others = 0;
    for (const char c : text) others |= (c & ~1) ^ '0';
    return others == 0;
}

}  // namespace cavity::io

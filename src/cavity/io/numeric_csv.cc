#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"
#include "cavity/io/array_file.h"
#include "cavity/io/csv_reader.h"

namespace cavity {

namespace {

/// These start like a comment, but stand where a number should.
bool has_spreadsheet_error(std::string_view text) {
    text.remove_prefix(std::min(text.find('#'), text.size()));
    return std::ranges::any_of(std::array{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"},
                               [&](const char* error) { return text.starts_with(error); });
}

class NumericCsvParser {
  public:
    explicit NumericCsvParser(const std::string& name) : name_(name) {}

    NumericArray parse(std::string_view text) {
        if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
        if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
            fail("{}: the file is UTF-16; save it as UTF-8", name_);
        while (!text.empty()) {
            const size_t length =
                std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
            const std::string_view line = text.substr(0, length);
            text.remove_prefix(std::min(text.size(), length + 1 + text.substr(length).starts_with("\r\n")));
            ++line_number_;
            read_line(has_spreadsheet_error(line) ? line : line.substr(0, line.find('#')));
        }
        if (rows_ == 0) fail("{}: expected rows of numbers, but found none", name_);
        return {{rows_, values_.size() / rows_}, false, std::move(values_)};
    }

  private:
    void read_line(std::string_view line) {
        if (line.find_first_not_of(" \t,;\"") == std::string_view::npos) return;
        if (rows_ == 0) separator_ = separator_of(line);
        if (!cells_.parse(line, separator_)) fail("{}:{}: a quote is never closed", name_, line_number_);
        if (rows_ == 0 && is_heading()) {
            has_row_labels_ = separator_ != ' ' && cells_[0].empty();
            return;
        }
        const size_t before = values_.size(), used = cells_.used();
        for (size_t k = has_row_labels_; k < used; ++k) {
            if (separator_ == ' ' && cells_[k].empty()) continue;
            const std::optional<double> value = number_in(cells_[k]);
            if (!value || !std::isfinite(*value)) {
                fail("{}:{}: expected a finite number in column {}, but got '{}'", name_, line_number_, k + 1,
                     cells_[k].substr(0, 40));
            }
            values_.push_back(*value);
        }
        const size_t count = values_.size() - before;
        if (rows_ > 0 && count != before / rows_)
            fail("{}:{}: expected {} numbers, as in the rows above, but got {}", name_, line_number_,
                 before / rows_, count);
        ++rows_;
    }

    /// A comma comes last, since beside another separator it is a decimal mark.
    char separator_of(std::string_view line) {
        for (const char separator : {';', '\t', '|', ','}) {
            if (!cells_.parse(line, separator) || cells_.size() == 1) continue;
            if (separator != '\t' || cells_.used() > 1) return separator;
        }
        return ' ';
    }

    /// A header is all words, and a title starts with one. Anything else is data, perhaps with a fault in it.
    bool is_heading() {
        if (cells_.used() > 1 && cells_[0].empty() && cells_[1] == "0") return true;  // As pandas writes it.
        for (size_t k = 0; k < cells_.used(); ++k) {
            if (cells_[k].empty()) continue;
            if (!is_word(cells_[k])) return false;
            if (separator_ == ' ') break;
        }
        return true;
    }

    bool is_word(std::string_view cell) {
        const bool is_gap =
            std::ranges::any_of(std::array{"NA", "N/A", "null", "None"},
                                [&](const char* gap) { return equal_ignoring_case(cell, gap); });
        const bool is_minus = cell.starts_with("\u2212");
        return !is_gap && !is_minus && cell.find_first_of("0123456789+-.?#") != 0 && !number_in(cell);
    }

    std::optional<double> number_in(std::string_view cell) {
        if (cell.starts_with('+')) cell.remove_prefix(1);
        if (const size_t comma = cell.find(','); comma != std::string_view::npos) {
            const bool may_mark_thousands =
                cell.size() == comma + 4 && !cell.starts_with("0") && !cell.starts_with("-0");
            if (may_mark_thousands && separator_ != ';') return std::nullopt;
            scratch_ = cell;
            scratch_[comma] = '.';
            cell = scratch_;
        }
        double value = 0;
        const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
        if (error != std::errc() || end != cell.data() + cell.size()) return std::nullopt;
        return value;
    }

    const std::string& name_;
    CsvRecord cells_;
    std::string scratch_;
    Buffer<double> values_;
    size_t line_number_ = 0, rows_ = 0;
    char separator_ = ',';
    bool has_row_labels_ = false;
};

}  // namespace

NumericArray parse_numeric_csv(std::string_view text, const std::string& name) {
    return NumericCsvParser(name).parse(text);
}

}  // namespace cavity

#pragma once

#include <cmath>
#include <string_view>
#include <type_traits>

#include "cavity/io/output.h"

namespace cavity::io {

/// Writes comma-separated UTF-8 rows (RFC 4180, with LF for a line end).
class CsvWriter {
  public:
    explicit CsvWriter(Output& out) : out_(out) {}

    /// Text is quoted where it must be. If a spreadsheet would run it as a formula, an apostrophe goes first.
    CsvWriter& cell(std::string_view text);
    /// NaN is an empty cell; a bool is "true" or "false".
    template <typename Number>
        requires std::is_arithmetic_v<Number>
    CsvWriter& cell(Number number) {
        begin_cell();
        if constexpr (std::is_same_v<Number, bool>) {
            out_ << (number ? "true" : "false");
        } else if (!std::isnan(number)) {
            out_ << number;
        }
        return *this;
    }
    void end_row() {
        out_ << '\n';
        first_ = true;
    }

    template <typename... Cells>
    void row(const Cells&... cells) {
        (cell(cells), ...);
        end_row();
    }

  private:
    void begin_cell() {
        if (!first_) out_ << ',';
        first_ = false;
    }

    Output& out_;
    bool first_ = true;
};

}  // namespace cavity::io

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cavity/io/plumbing/input.h"

namespace cavity::io {

/// One record of delimited text (RFC 4180), as UTF-8 cells without their quotes or the spaces around them.
class CsvRecord {
  public:
    /// Returns false if the text ends inside quotes.
    bool parse(std::string_view text, char separator);
    /// Parses `first_line`, and as many more lines of `input` as a quoted cell runs over.
    void read(std::string_view first_line, char separator, Input& input);

    size_t size() const { return ends_.size(); }
    std::string_view operator[](size_t i) const {
        const size_t start = i == 0 ? 0 : ends_[i - 1];
        return std::string_view(text_).substr(start, ends_[i] - start);
    }
    /// The number of cells up to the last that is not empty.
    size_t used() const;

  private:
    bool parse_more(std::string_view text, char separator, bool in_quotes);

    std::string text_;
    std::vector<size_t> ends_;
};

}  // namespace cavity::io

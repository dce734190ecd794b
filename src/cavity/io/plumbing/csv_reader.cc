#include "cavity/io/plumbing/csv_reader.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"
#include "cavity/io/plumbing/utf8.h"

namespace cavity::io {

bool CsvRecord::parse(std::string_view text, char separator) {
    text_.clear();
    ends_.clear();
    return parse_more(text, separator, false);
}

bool CsvRecord::parse_more(std::string_view bytes, char separator, bool in_quotes) {
    const std::string line = to_utf8(bytes);
    for (std::string_view rest = line;;) {
        if (!in_quotes) {
            while (rest.starts_with(' ')) rest.remove_prefix(1);
            in_quotes = rest.starts_with('"');
            rest.remove_prefix(in_quotes);
        }
        while (in_quotes) {
            const size_t quote = rest.find('"');
            text_ += rest.substr(0, quote);
            if (quote == std::string_view::npos) return false;
            in_quotes = rest.substr(quote + 1).starts_with('"');
            if (in_quotes) text_ += '"';
            rest.remove_prefix(quote + 1 + in_quotes);
        }
        const size_t length = std::ranges::find(rest, separator) - rest.begin();
        if (length > 0) text_ += trim(rest.substr(0, length));
        ends_.push_back(text_.size());
        if (length == rest.size()) return true;
        rest.remove_prefix(length + 1);
    }
}

void CsvRecord::read(std::string_view first_line, char separator, Input& input) {
    constexpr size_t kLongestCell = size_t{1} << 20;
    const size_t line_number = input.line_number();
    for (bool closed = parse(first_line, separator); !closed;) {
        const auto line = input.read_line();
        if (!line || text_.size() - (ends_.empty() ? 0 : ends_.back()) > kLongestCell) {
            fail("{}:{}: the quote that opens cell {} is never closed", input.name(), line_number,
                 size() + 1);
        }
        text_ += '\n';
        closed = parse_more(*line, separator, true);
    }
}

size_t CsvRecord::used() const {
    size_t count = size();
    while (count > 0 && (*this)[count - 1].empty()) --count;
    return count;
}

}  // namespace cavity::io

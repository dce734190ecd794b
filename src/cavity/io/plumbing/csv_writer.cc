#include "cavity/io/plumbing/csv_writer.h"

#include <algorithm>

#include "cavity/base/text.h"
#include "cavity/io/plumbing/utf8.h"

namespace cavity::io {

namespace {

/// A signed number, such as -1.5, is only a number to a spreadsheet too.
bool looks_like_formula(std::string_view text) {
    if (text.size() < 2) return false;
    if (text[0] == '=' || text[0] == '@') return true;
    if (text[0] != '+' && text[0] != '-') return false;
    double number = 0;
    const char* end = text.data() + text.size();
    return text[1] < '.' || text[1] > '9' || std::from_chars(text.data() + 1, end, number).ptr != end;
}

}  // namespace

CsvWriter& CsvWriter::cell(std::string_view text) {
    begin_cell();
    const auto is_plain = [](char c) { return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'z'); };
    if (std::ranges::all_of(text, is_plain)) {
        out_ << text;
        return *this;
    }
    const bool quoted = text.find_first_of(",;\t\"\r\n") != std::string_view::npos || trim(text) != text;
    if (quoted) out_ << '"';
    if (looks_like_formula(trim(text))) out_ << '\'';
    for (const char c : to_utf8(text)) {
        if (c == '"') out_ << '"';
        out_ << c;
    }
    if (quoted) out_ << '"';
    return *this;
}

}  // namespace cavity::io

#include "cavity/io/models/bif_names.h"

#include <algorithm>

#include "cavity/base/text.h"
#include "cavity/io/plumbing/utf8.h"

namespace cavity::io {

namespace {

enum class Commas { all, outside_brackets, before_a_space };

std::vector<std::string> split_at(Commas commas, std::string_view list) {
    std::vector<std::string> names;
    int depth = 0;
    size_t start = 0;
    for (size_t i = 0; i < list.size(); ++i) {
        const char c = list[i];
        depth = std::max(0, depth + (c == '(' || c == '[') - (c == ')' || c == ']'));
        if (c != ',' || (commas == Commas::outside_brackets && depth > 0)) continue;
        if (commas == Commas::before_a_space && !list.substr(i).starts_with(", ")) continue;
        names.push_back(to_utf8(trim(list.substr(start, i - start))));
        start = i + 1;
    }
    names.push_back(to_utf8(trim(list.substr(start))));
    return names;
}

}  // namespace

std::vector<std::string> split_unquoted_names(std::string_view list, size_t count) {
    const auto is_faulty = [](const std::string& name) {
        return name.empty() || name.starts_with('"') || name.find_first_of("\r\n") != std::string::npos;
    };
    for (const Commas commas : {Commas::all, Commas::outside_brackets, Commas::before_a_space}) {
        std::vector<std::string> names = split_at(commas, list);
        if (names.size() == count && std::ranges::none_of(names, is_faulty)) return names;
    }
    return {};
}

std::optional<size_t> match_unquoted_name(std::string_view text, size_t longest,
                                          FunctionRef<bool(const std::string&)> is_name) {
    for (size_t length = std::min(longest, text.size()); length > 0; --length) {
        const size_t mark = text.find_first_not_of(" \t\r\n", length);
        if (mark == std::string_view::npos || (text[mark] != ',' && text[mark] != '|' && text[mark] != ')'))
            continue;
        if (is_name(to_utf8(text.substr(0, length)))) return length;
    }
    return std::nullopt;
}

}  // namespace cavity::io

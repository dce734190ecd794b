#include "cavity/base/text.h"

#include <algorithm>

namespace cavity {

std::string_view trim(std::string_view text) {
    constexpr std::string_view kSpace = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
    return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    return std::ranges::equal(a, b, {}, lower, lower);
}

std::string list_names(size_t count, FunctionRef<std::string(size_t)> name) {
    constexpr size_t kMostShown = 20;
    std::string list;
    for (size_t i = 0; i < std::min(count, kMostShown); ++i) list += (i == 0 ? "" : ", ") + name(i);
    if (count > kMostShown) list += ", ... (" + std::to_string(count) + " in all)";
    return list;
}

}  // namespace cavity

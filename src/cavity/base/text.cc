#include "cavity/base/text.h"

#include <algorithm>

namespace cavity {

std::string_view trim(std::string_view text) {
    constexpr std::string_view kSpace = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
    return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lower_case(std::string_view text) {
    std::string lowered(text);
    for (char& c : lowered) c = lower_case(c);
    return lowered;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
    return std::ranges::equal(a, b, [](char x, char y) { return lower_case(x) == lower_case(y); });
}

std::string list_names(size_t count, FunctionRef<std::string(size_t)> name) {
    constexpr size_t kMostShown = 20;
    std::string list;
    for (size_t i = 0; i < std::min(count, kMostShown); ++i) list += (i == 0 ? "" : ", ") + name(i);
    if (count > kMostShown) list += ", ... (" + std::to_string(count) + " in all)";
    return list;
}

}  // namespace cavity

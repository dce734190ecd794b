#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "cavity/base/function_ref.h"

namespace cavity {

std::string_view trim(std::string_view text);

/// The number that the whole text spells, if it spells one that the type holds.
template <typename Number>
std::optional<Number> to_number(std::string_view text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return number;
}

/// Only ASCII letters change, whatever the locale.
constexpr char lower_case(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}
std::string lower_case(std::string_view text);

/// Compares ASCII letters without their case.
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// "a, b, c" for an error message; a long list ends in "... (40 in all)".
std::string list_names(size_t count, FunctionRef<std::string(size_t)> name);

}  // namespace cavity

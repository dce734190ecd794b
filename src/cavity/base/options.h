#pragma once

// An options struct is written once and serves C++, the flags and the Python keywords. It holds its defaults,
// a `check()` that throws `InputError`, and a `describe(visit)` that calls
//
//     visit("max_iter", max_iter, "Most sweeps to run");
//
// for each field. A field is a bool, an integer, a double, a `ByteCount`, a named enum, or an optional of
// one.

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cavity/base/limits.h"

namespace cavity {

/// A size that users write as "4G".
struct ByteCount {
    size_t bytes = 0;
};

/// An enum with a function `constexpr auto names_of(E)` beside it, which lists the names in the enum's order.
template <typename E>
concept NamedEnum = requires(E value) { names_of(value); };

template <NamedEnum E>
constexpr std::string_view name_of(E value) {
    return names_of(value)[static_cast<size_t>(value)];
}

/// The place of `name` in `names`, ignoring case and '-' against '_'. The error lists the valid names.
size_t find_choice(std::string_view what, std::string_view name, std::span<const char* const> names);

template <NamedEnum E>
E parse_enum(std::string_view what, std::string_view name) {
    return static_cast<E>(find_choice(what, name, names_of(E{})));
}

double parse_real(std::string_view what, std::string_view text);
/// Parses a whole number up to `largest`, which may be written as "1e6".
uint64_t parse_count(std::string_view what, std::string_view text, uint64_t largest);
bool parse_switch(std::string_view what, std::string_view text);

/// Sets a field from a user's text. `what` names it in an error. Integers are counts: none is negative.
template <typename T>
void parse_option(std::string_view what, std::string_view text, T& field) {
    if constexpr (NamedEnum<T>) {
        field = parse_enum<T>(what, text);
    } else if constexpr (std::is_same_v<T, bool>) {
        field = parse_switch(what, text);
    } else if constexpr (std::is_integral_v<T>) {
        field = static_cast<T>(parse_count(what, text, std::numeric_limits<T>::max()));
    } else if constexpr (std::is_floating_point_v<T>) {
        field = static_cast<T>(parse_real(what, text));
    } else if constexpr (std::is_same_v<T, ByteCount>) {
        field.bytes = parse_bytes(text);
    } else if constexpr (std::is_same_v<T, std::string>) {
        field = text;
    } else {
        parse_option(what, text, field.emplace());
    }
}

}  // namespace cavity

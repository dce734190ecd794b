#include "cavity/base/options.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"

namespace cavity {

namespace {

template <typename Number>
bool read_whole(std::string_view text, Number& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

size_t find_choice(std::string_view what, std::string_view name, std::span<const char* const> names) {
    std::string hyphenated(name);
    std::ranges::replace(hyphenated, '_', '-');
    for (size_t i = 0; i < names.size(); ++i) {
        if (equal_ignoring_case(hyphenated, names[i])) return i;
    }
    fail("unknown {} '{}'; the choices are {}", what, name,
         list_names(names.size(), [&](size_t i) { return std::string(names[i]); }));
}

double parse_real(std::string_view what, std::string_view text) {
    double number = 0;
    if (!read_whole(text, number) || std::isnan(number))
        fail("{} must be a number, but got '{}'", what, text);
    return number;
}

uint64_t parse_count(std::string_view what, std::string_view text, uint64_t largest) {
    uint64_t count = 0;
    if (!read_whole(text, count)) {
        double real = 0;
        if (!read_whole(text, real) || !(real >= 0 && real < 0x1p64 && real == std::floor(real))) {
            fail("{} must be a whole number that is not negative, but got '{}'", what, text);
        }
        count = static_cast<uint64_t>(real);
    }
    if (count > largest) fail("{} must be at most {}, but got {}", what, largest, text);
    return count;
}

bool parse_switch(std::string_view what, std::string_view text) {
    return find_choice(what, text, std::array{"false", "true", "0", "1"}) % 2 == 1;
}

}  // namespace cavity

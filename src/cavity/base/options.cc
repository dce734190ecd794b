#include "cavity/base/options.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/base/spelling.h"
#include "cavity/base/text.h"

namespace cavity {

size_t find_choice(std::string_view what, std::string_view name, std::span<const char* const> names) {
    std::string hyphenated(name);
    std::ranges::replace(hyphenated, '_', '-');
    for (size_t i = 0; i < names.size(); ++i) {
        if (equal_ignoring_case(hyphenated, names[i])) return i;
    }
    fail("unknown {} '{}'; the choices are {}", what, name,
         list_and_suggest(name, names.size(), [&](size_t i) { return std::string(names[i]); }));
}

double parse_real(std::string_view what, std::string_view text) {
    const double number = to_number<double>(text).value_or(std::nan(""));
    if (std::isnan(number)) fail("{} must be a number, but got '{}'", what, text);
    return number;
}

uint64_t parse_count(std::string_view what, std::string_view text, uint64_t largest) {
    auto count = to_number<uint64_t>(text);
    if (!count) {
        const double real = to_number<double>(text).value_or(std::nan(""));
        if (!(real >= 0 && real < 0x1p64 && real == std::floor(real))) {
            fail("{} must be a whole number that is not negative, but got '{}'", what, text);
        }
        count = static_cast<uint64_t>(real);
    }
    if (*count > largest) fail("{} must be at most {}, but got {}", what, largest, text);
    return *count;
}

bool parse_switch(std::string_view what, std::string_view text) {
    return find_choice(what, text, std::array{"false", "true", "0", "1"}) % 2 == 1;
}

}  // namespace cavity

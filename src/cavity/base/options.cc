#include "cavity/base/options.h"

#include <algorithm>
#include <string>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"

namespace cavity {

size_t find_choice(std::string_view what, std::string_view name, std::span<const char* const> names) {
    std::string hyphenated(name);
    std::ranges::replace(hyphenated, '_', '-');
    for (size_t i = 0; i < names.size(); ++i) {
        if (equal_ignoring_case(hyphenated, names[i])) return i;
    }
    fail("unknown {} '{}'; the choices are {}", what, name,
         list_names(names.size(), [&](size_t i) { return std::string(names[i]); }));
}

}  // namespace cavity

#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "cavity/base/function_ref.h"

namespace cavity {

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn one text into the other.
/// Neither the case of ASCII letters counts, nor '-' against '_' or a space.
size_t edit_distance(std::string_view a, std::string_view b);

/// ". Did you mean 'x'?", to end an error message, with the name nearest to `typed`; or nothing if none is
/// near. A name is near if about a third of it or less is mistyped, or if it starts with `typed`.
std::string suggest_name(std::string_view typed, size_t count, FunctionRef<std::string(size_t)> name);

/// The valid names as `list_names` gives them, and then the suggestion.
std::string list_and_suggest(std::string_view typed, size_t count, FunctionRef<std::string(size_t)> name);
std::string list_and_suggest(std::string_view typed, std::span<const std::string> names);

}  // namespace cavity

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "cavity/base/function_ref.h"

namespace cavity {

std::string_view trim(std::string_view text);

/// Compares ASCII letters without their case.
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// "a, b, c" for an error message; a long list ends in "... (40 in all)".
std::string list_names(size_t count, FunctionRef<std::string(size_t)> name);

}  // namespace cavity

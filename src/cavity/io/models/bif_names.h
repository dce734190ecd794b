#pragma once

// pgmpy and bnlearn write names without quotes, whatever characters they hold:
// { very low, very high } or { (0,18], (18,65] }.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cavity/base/function_ref.h"

namespace cavity::io {

/// Cuts the text between a variable's braces into `count` names: at every comma, or else at those outside
/// brackets, or else at those before a space. Empty if none of these gives that many.
std::vector<std::string> split_unquoted_names(std::string_view list, size_t count);

/// The length of the longest name, of at most `longest` bytes, that starts the text and is followed by a
/// comma, a bar or a closing parenthesis.
std::optional<size_t> match_unquoted_name(std::string_view text, size_t longest,
                                          FunctionRef<bool(const std::string&)> is_name);

}  // namespace cavity::io

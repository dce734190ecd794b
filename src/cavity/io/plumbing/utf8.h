#pragma once

#include <string>
#include <string_view>

namespace cavity::io {

/// Valid UTF-8 stays as it is, and any other byte is read as Windows-1252.
std::string to_utf8(std::string_view bytes);

}  // namespace cavity::io

#pragma once

// What the name of a file says about its format.

#include <string>
#include <string_view>
#include <vector>

namespace cavity::io {

/// Whether the path ends in ".gz", in any letter case.
bool is_gzip_path(std::string_view path);

/// The format that the extension names, in any letter case and before any ".gz": "xmlbif" for "a.XML.gz".
/// It is empty unless cavity reads or writes that format.
std::string_view format_of(std::string_view path);

/// What a file of such a name holds, as in "a parity-check matrix"; empty where `format_of` is.
std::string_view contents_of(std::string_view path);

/// The format in which to write `path`: the one that it names, or else the first of `writable`. A name of a
/// format that is not writable is refused.
std::string output_format(std::string_view path, const std::vector<const char*>& writable);

}  // namespace cavity::io

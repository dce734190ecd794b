#pragma once

#include <string>
#include <string_view>

namespace cavity::io {

/// Fails if `start` is how a .npy array, an archive or a compressed stream begins. `name` is the input's.
void refuse_binary_format(std::string_view start, const std::string& name);

/// The start of a text without its byte-order mark. Refuses UTF-16, and what `refuse_binary_format` does.
std::string_view plain_text(std::string_view start, const std::string& name);

/// Removes the first line from `text`, and returns it without its LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

/// As UTF-8 and free of control characters, for a message.
std::string printable(std::string_view bytes);

/// A piece of input for a message: printable, quoted and short.
std::string quote_input(std::string_view bytes);

}  // namespace cavity::io

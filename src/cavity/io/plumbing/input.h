#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cavity/io/plumbing/byte_stream.h"

namespace cavity::io {

/// Reads a `ByteStream` in blocks, whole, or by lines.
class Input {
  public:
    using Content = ByteStream::Content;
    /// Where blank lines are skipped, too long a run of them is refused, so that an endless one ends.
    enum class BlankLines { are_skipped, are_data };

    explicit Input(const std::string& path, Content content = Content::text) : stream_(path, content) {}

    const std::string& name() const { return stream_.name(); }
    /// The first `count` bytes, or all of a shorter input, which the other calls then read again.
    std::string_view peek(size_t count);
    /// Fills `block` and returns its size, or less at the end of the input.
    size_t read(std::span<char> block);
    /// All that is left. The view lasts as long as the input.
    std::string_view read_all();
    /// The next line without its LF, CRLF or CR, in memory of the order of the longest line. The view lasts
    /// until the next call. Do not call `read` or `read_all` afterwards.
    std::optional<std::string_view> read_line(BlankLines blank_lines = BlankLines::are_skipped);
    /// The number of the line last read, from 1.
    size_t line_number() const { return line_number_; }

  private:
    bool read_more();

    ByteStream stream_;
    Buffer<char> held_;
    size_t line_start_ = 0;
    size_t line_number_ = 0;
    size_t last_filled_line_ = 0;
};

}  // namespace cavity::io

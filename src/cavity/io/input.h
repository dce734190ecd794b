#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cavity/base/buffer.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's.

namespace cavity {

/// The bytes of a file, or of standard input for the path "-", with gzip undone. Every failure is an
/// `InputError`.
class Input {
  public:
    /// Text is gzip if it starts like gzip. Packed bits can start so by chance, so a `binary` file is gzip
    /// only if its name ends in .gz; standard input, having no name, is always judged by its start.
    enum class Content { text, binary };

    explicit Input(const std::string& path, Content content = Content::text);
    Input(const Input&) = delete;
    Input& operator=(const Input&) = delete;
    ~Input();

    /// The path, or "<stdin>", for messages.
    const std::string& name() const { return name_; }
    /// The first `count` bytes, or all of a shorter input, which the other calls then read again.
    std::string_view peek(size_t count);
    /// Fills `block` and returns its size, or less at the end of the input.
    size_t read(std::span<char> block);
    /// All that is left. The view lasts as long as the input.
    std::string_view read_all();
    /// The next line without its LF, CRLF or CR, in memory of the order of the longest line. The view lasts
    /// until the next call. Do not call `read` or `read_all` afterwards.
    std::optional<std::string_view> read_line();
    /// Of the line last read, from 1.
    size_t line_number() const { return line_number_; }

  private:
    size_t read_some(std::span<char> block);
    size_t fill(std::span<char> block);
    bool read_more();

    std::string name_;
    int descriptor_ = -1;
    gzFile_s* gzip_ = nullptr;
    size_t size_on_disk_ = 0;
    Buffer<char> held_;
    size_t line_start_ = 0;
    size_t line_number_ = 0;
    size_t last_filled_line_ = 0;
};

/// Whether the path ends in ".gz", in any letter case.
bool is_gzip_path(std::string_view path);

/// "uai" for "a/b.UAI" and "b.uai.gz"; empty where there is none.
std::string file_extension(std::string_view path);

}  // namespace cavity

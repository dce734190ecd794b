#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "cavity/base/buffer.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's.

namespace cavity::io {

/// The bytes of a file, or of standard input for the path "-", with gzip undone. Every failure is an
/// `InputError`.
class ByteStream {
  public:
    /// Text is gzip if it starts like gzip. Packed bits can start so by chance, so `binary` content must also
    /// begin to unpack, unless its name ends in .gz.
    enum class Content { text, binary };

    ByteStream(const std::string& path, Content content);
    ByteStream(const ByteStream&) = delete;
    ByteStream& operator=(const ByteStream&) = delete;
    ~ByteStream();

    /// The path, or "<stdin>", for messages.
    const std::string& name() const { return name_; }
    /// 0 unless it is a regular file.
    size_t size_on_disk() const { return size_on_disk_; }
    /// Valid after the first `fill`.
    bool is_gzip() const { return gzip_ != nullptr; }

    /// Waiting on a pipe goes on after a signal that was handled. If this is set, it is called first, and may
    /// cancel by throwing. Python runs its handlers here, so that Ctrl-C still ends the wait.
    static inline void (*after_signal)() = nullptr;

    /// Fills `block` and returns its size, or less at the end.
    size_t fill(std::span<char> block);

  private:
    struct EndInflation {
        void operator()(z_stream_s* stream) const;
    };

    size_t read_raw(std::span<char> block);
    bool hold(size_t count);
    void look_for_gzip();
    int inflate_some(std::string_view& packed, std::span<char>& room);
    size_t unpack(std::span<char> block);

    std::string name_;
    int descriptor_ = -1;
    size_t size_on_disk_ = 0;
    bool may_only_seem_gzip_;
    bool has_ended_ = false;
    Buffer<char> raw_;         ///< Empty before the first `fill`.
    std::string_view unread_;  ///< In `raw_`.
    std::unique_ptr<z_stream_s, EndInflation> gzip_;
    bool is_between_members_ = true;
};

}  // namespace cavity::io

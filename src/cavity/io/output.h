#pragma once

#include <charconv>
#include <concepts>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "cavity/base/buffer.h"
#include "cavity/base/function_ref.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's.

namespace cavity {

/// A number rounded for display, as by `printf`, and left-padded to `width`. It must fit 32 characters.
struct Rounded {
    double value;
    int digits;
    size_t width = 0;
    std::chars_format style = std::chars_format::general;
};

/// Buffered writing to a file, a device, or standard output for the path "-". A name ending in .gz is
/// compressed.
///
/// A file appears, or replaces the old one, only at `commit`: without it the old file stays as it was.
/// Every failure is an `InputError`.
class Output {
  public:
    explicit Output(const std::string& path);
    /// Appends to `*text`, which is whole after `commit`.
    explicit Output(std::string* text) : text_(text) {}
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output();

    Output& operator<<(std::string_view bytes) {
        if (bytes.size() > room()) return write_long(bytes);
        if (!bytes.empty()) std::memcpy(next_, bytes.data(), bytes.size());
        next_ += bytes.size();
        return *this;
    }
    Output& operator<<(char byte) {
        if (room() == 0) drain();
        *next_++ = byte;
        return *this;
    }
    Output& operator<<(std::integral auto number) {
        if (room() < kLongestNumber) drain();
        next_ = std::to_chars(next_, next_ + kLongestNumber, number).ptr;
        return *this;
    }
    /// These take the fewest digits that read back as the same number.
    Output& operator<<(float number);
    Output& operator<<(double number);
    Output& operator<<(const Rounded& number);

    /// Hands over what has been written so far, for a reader at the other end of a pipe.
    void flush();
    /// Finishes the output. Nothing may be written afterwards.
    void commit();
    /// Commits several outputs. If one fails, every old file stays as it was.
    static void commit_together(std::span<Output* const> outputs);
    /// Makes `commit` wait for the disk, so that a power cut leaves the old file or the new one.
    void make_durable() { is_durable_ = true; }
    /// False for a device or a stream, where nothing that was written can be taken back.
    bool replaces_a_file() const { return !final_path_.empty(); }

  private:
    static constexpr size_t kBufferSize = size_t{1} << 16, kLongestNumber = 32;

    size_t room() const { return buffer_.data() + kBufferSize - next_; }
    int open_destination();
    Output& write_long(std::string_view bytes);
    Output& write_shortest(std::floating_point auto number);
    void hand_over(std::string_view bytes);
    void drain();
    void close_file();
    static Output* rename_drafts(std::span<Output* const> outputs);
    [[noreturn]] void fail_with_errno() const;

    std::string path_;
    std::string draft_path_;  ///< Written first, then renamed to `final_path_`. Empty for a device.
    std::string final_path_;
    int descriptor_ = -1;
    bool is_durable_ = false;
    gzFile_s* file_ = nullptr;
    std::string* text_ = nullptr;
    Buffer<char> buffer_ = Buffer<char>(kBufferSize);
    char* next_ = buffer_.data();
};

/// Runs `write`, and returns what it wrote as a string.
std::string written_by(FunctionRef<void(Output&)> write);

/// Refuses an output that is one of the inputs, or that is another of the outputs under a different name.
void check_outputs(std::span<const std::string> outputs, std::span<const std::string> inputs);

}  // namespace cavity

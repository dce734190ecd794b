#include "cavity/io/plumbing/byte_stream.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "cavity/base/fail.h"
#include "cavity/io/plumbing/file_format.h"

namespace cavity::io {

namespace {
constexpr std::string_view kGzipMagic = "\x1F\x8B";
constexpr size_t kRawBlock = size_t{1} << 16;
constexpr size_t kLargestRead = size_t{1} << 30;  // zlib counts in ints.

/// Repeats a system call for as long as signals interrupt it.
auto despite_signals(auto call) {
    while (true) {
        const auto result = call();
        if (result >= 0 || errno != EINTR) return result;
        if (ByteStream::after_signal != nullptr) ByteStream::after_signal();
    }
}
}  // namespace

ByteStream::ByteStream(const std::string& path, Content content)
    : name_(path == "-" ? "<stdin>" : path),
      may_only_seem_gzip_(content == Content::binary && !is_gzip_path(path)) {
    descriptor_ = despite_signals(
        [&] { return path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC); });
    if (descriptor_ < 0) fail("cannot read {}: {}", name_, std::strerror(errno));
    struct stat status{};
    if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) size_on_disk_ = status.st_size;
}

ByteStream::~ByteStream() {
    close(descriptor_);
}

void ByteStream::EndInflation::operator()(z_stream_s* stream) const {
    inflateEnd(stream);
    delete stream;
}

size_t ByteStream::read_raw(std::span<char> block) {
    const ssize_t count = despite_signals(
        [&] { return ::read(descriptor_, block.data(), std::min(block.size(), kLargestRead)); });
    if (count < 0) fail("cannot read {}: {}", name_, std::strerror(errno));
    has_ended_ = count == 0;
    return count;
}

/// Reads until `unread_` holds `count` bytes. Returns false if the file ends first.
bool ByteStream::hold(size_t count) {
    while (unread_.size() < count && !has_ended_) {
        std::ranges::copy(unread_, raw_.begin());
        unread_ = {raw_.data(), unread_.size() + read_raw(std::span(raw_).subspan(unread_.size()))};
    }
    return unread_.size() >= count;
}

/// Advances both ranges, and returns zlib's status.
int ByteStream::inflate_some(std::string_view& packed, std::span<char>& room) {
    const size_t most = std::min(room.size(), kLargestRead);
    gzip_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
    gzip_->avail_in = packed.size();
    gzip_->next_out = reinterpret_cast<Bytef*>(room.data());
    gzip_->avail_out = most;
    const int status = inflate(gzip_.get(), Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    packed.remove_prefix(packed.size() - gzip_->avail_in);
    room = room.subspan(most - gzip_->avail_out);
    return status;
}

void ByteStream::look_for_gzip() {
    raw_.resize(kRawBlock);
    if (!hold(kGzipMagic.size()) || !unread_.starts_with(kGzipMagic)) return;
    gzip_.reset(new z_stream{});
    if (inflateInit2(gzip_.get(), 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();  // 16 asks for gzip.
    if (!may_only_seem_gzip_) return;
    hold(kRawBlock);
    std::array<char, 256> sample;
    std::string_view packed = unread_;
    std::span<char> room = sample;
    const int status = inflate_some(packed, room);
    if (status != Z_STREAM_END && (status == Z_DATA_ERROR || room.size() == sample.size())) gzip_.reset();
}

/// As gzip itself does, it joins members and ignores what follows the last.
size_t ByteStream::unpack(std::span<char> block) {
    std::span<char> room = block;
    while (!room.empty()) {
        if (is_between_members_) {
            if (!hold(kGzipMagic.size()) || !unread_.starts_with(kGzipMagic)) break;
            inflateReset(gzip_.get());
        }
        const int status = inflate_some(unread_, room);
        is_between_members_ = status == Z_STREAM_END;
        if (status == Z_DATA_ERROR) fail("cannot read {}: the gzip data is corrupt", name_);
        if (status == Z_BUF_ERROR && !hold(1)) fail("cannot read {}: the gzip data is truncated", name_);
    }
    return block.size() - room.size();
}

size_t ByteStream::fill(std::span<char> block) {
    if (raw_.empty()) look_for_gzip();
    if (is_gzip()) return unpack(block);
    size_t filled = unread_.copy(block.data(), block.size());
    unread_.remove_prefix(filled);
    while (filled < block.size() && !has_ended_) filled += read_raw(block.subspan(filled));
    return filled;
}

}  // namespace cavity::io

#include "cavity/io/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/text.h"
#include "cavity/io/plain_text.h"

namespace cavity {

namespace {
constexpr size_t kInputBlock = size_t{1} << 16;
constexpr size_t kLargestRead = size_t{1} << 30;  // zlib counts in ints.
constexpr size_t kLargestWholeInput = size_t{1} << 34;
constexpr size_t kLongestLine = size_t{1} << 27;
constexpr size_t kMostBlankLines = size_t{1} << 24;
}  // namespace

Input::Input(const std::string& path, Content content) : name_(path == "-" ? "<stdin>" : path) {
    descriptor_ = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail("cannot read {}: {}", name_, std::strerror(errno));
    struct stat status{};
    if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) size_on_disk_ = status.st_size;
    if (content == Content::binary && path != "-" && !is_gzip_path(path)) return;
    gzip_ = gzdopen(descriptor_, "rb");
    if (gzip_ == nullptr) {
        close(descriptor_);
        throw std::bad_alloc();
    }
    gzbuffer(gzip_, kInputBlock / 4);
}

Input::~Input() {
    if (gzip_ != nullptr) {
        gzclose(gzip_);
    } else {
        close(descriptor_);
    }
}

size_t Input::read_some(std::span<char> block) {
    const size_t wanted = std::min(block.size(), kLargestRead);
    int status = Z_OK;
    ssize_t count = 0;
    if (gzip_ != nullptr) {
        count = gzread(gzip_, block.data(), wanted);
        gzerror(gzip_, &status);
    } else {
        count = ::read(descriptor_, block.data(), wanted);
        if (count < 0) status = Z_ERRNO;
    }
    if (status == Z_OK) return count;
    fail("cannot read {}: {}", name_,
         status == Z_ERRNO       ? std::strerror(errno)
         : status == Z_BUF_ERROR ? "the gzip data is truncated"
                                 : "the gzip data is corrupt");
}

std::string_view Input::peek(size_t count) {
    held_.resize(count);
    held_.resize(fill(held_));
    return {held_.data(), held_.size()};
}

size_t Input::read(std::span<char> block) {
    const size_t peeked = std::min(block.size(), held_.size());
    std::copy_n(held_.begin(), peeked, block.begin());
    held_.erase(held_.begin(), held_.begin() + peeked);
    return peeked + fill(block.subspan(peeked));
}

size_t Input::fill(std::span<char> block) {
    size_t filled = 0;
    while (filled < block.size()) {
        const size_t count = read_some(block.subspan(filled));
        if (count == 0) break;
        filled += count;
    }
    return filled;
}

bool Input::read_more() {
    const size_t held = held_.size();
    if (held == held_.capacity()) {
        require_memory(3.0 * held,
                       fmt::format("reading {}, which {} at least {},", name_,
                                   gzip_ != nullptr && gzdirect(gzip_) == 0 ? "unpacks to" : "holds",
                                   format_bytes(held)));
        held_.reserve(std::max(2 * held, kInputBlock));
    }
    held_.resize(held_.capacity());
    held_.resize(held + fill(std::span(held_).subspan(held)));
    return held_.size() > held;
}

std::string_view Input::read_all() {
    const auto check_size = [&](size_t bytes) {
        if (bytes <= kLargestWholeInput) return;
        fail<LimitError>("{} holds more than {}, the limit for a file that is read whole", name_,
                         format_bytes(kLargestWholeInput));
    };
    check_size(size_on_disk_);
    require_memory(size_on_disk_, "reading " + name_);
    held_.reserve(size_on_disk_ + 1);
    while (read_more()) check_size(held_.size());
    return {held_.data(), held_.size()};
}

std::optional<std::string_view> Input::read_line() {
    for (bool ended = false;; ended = !read_more()) {
        const std::string_view rest(held_.data() + line_start_, held_.size() - line_start_);
        if (ended && rest.empty()) return std::nullopt;
        std::string_view after = rest;
        const std::string_view line = take_line(after);
        if (line.size() >= kLongestLine) {
            fail<LimitError>("{}:{}: a line must be shorter than {}", name_, line_number_ + 1,
                             format_bytes(kLongestLine));
        }
        if (ended || line.size() + 1 < rest.size()) {  // A last CR may be half of a CRLF.
            line_start_ += rest.size() - after.size();
            ++line_number_;
            if (!trim(line).empty()) last_filled_line_ = line_number_;
            if (line_number_ - last_filled_line_ > kMostBlankLines) {
                fail<LimitError>("{}:{}: more than {} blank lines follow each other", name_,
                                 last_filled_line_ + 1, kMostBlankLines);
            }
            return line;
        }
        held_.erase(held_.begin(), held_.begin() + line_start_);
        line_start_ = 0;
    }
}

bool is_gzip_path(std::string_view path) {
    return path.size() >= 3 && equal_ignoring_case(path.substr(path.size() - 3), ".gz");
}

std::string file_extension(std::string_view path) {
    if (is_gzip_path(path)) path.remove_suffix(3);
    const size_t dot = path.find_last_of("./");
    if (dot == std::string_view::npos || path[dot] != '.') return {};
    return lower_case(path.substr(dot + 1));
}

}  // namespace cavity

#include "cavity/io/plumbing/input.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/text.h"
#include "cavity/io/plumbing/plain_text.h"

namespace cavity::io {

namespace {
constexpr size_t kInputBlock = size_t{1} << 16;
constexpr size_t kLargestWholeInput = size_t{1} << 34;
constexpr size_t kLongestLine = size_t{1} << 27;
constexpr size_t kMostBlankLines = size_t{1} << 24;
}  // namespace

std::string_view Input::peek(size_t count) {
    held_.resize(count);
    held_.resize(stream_.fill(held_));
    return {held_.data(), held_.size()};
}

size_t Input::read(std::span<char> block) {
    const size_t peeked = std::min(block.size(), held_.size());
    std::copy_n(held_.begin(), peeked, block.begin());
    held_.erase(held_.begin(), held_.begin() + peeked);
    return peeked + stream_.fill(block.subspan(peeked));
}

bool Input::read_more() {
    const size_t held = held_.size();
    if (held == held_.capacity()) {
        require_memory(3.0 * held,
                       fmt::format("reading {}, which {} at least {},", name(),
                                   stream_.is_gzip() ? "unpacks to" : "holds", format_bytes(held)));
        held_.reserve(std::max(2 * held, kInputBlock));
    }
    held_.resize(held_.capacity());
    held_.resize(held + stream_.fill(std::span(held_).subspan(held)));
    return held_.size() > held;
}

std::string_view Input::read_all() {
    const auto check_size = [&](size_t bytes) {
        if (bytes <= kLargestWholeInput) return;
        fail<LimitError>("{} holds more than {}, the limit for a file that is read whole", name(),
                         format_bytes(kLargestWholeInput));
    };
    check_size(stream_.size_on_disk());
    require_memory(stream_.size_on_disk(), "reading " + name());
    held_.reserve(stream_.size_on_disk() + 1);
    while (read_more()) check_size(held_.size());
    return {held_.data(), held_.size()};
}

std::optional<std::string_view> Input::read_line(BlankLines blank_lines) {
    for (bool ended = false;; ended = !read_more()) {
        const std::string_view rest(held_.data() + line_start_, held_.size() - line_start_);
        if (ended && rest.empty()) return std::nullopt;
        std::string_view after = rest;
        const std::string_view line = take_line(after);
        if (line.size() >= kLongestLine) {
            fail<LimitError>("{}:{}: a line must be shorter than {}", name(), line_number_ + 1,
                             format_bytes(kLongestLine));
        }
        if (ended || line.size() + 1 < rest.size()) {  // A last CR may be half of a CRLF.
            line_start_ += rest.size() - after.size();
            ++line_number_;
            if (blank_lines == BlankLines::are_data || !trim(line).empty()) last_filled_line_ = line_number_;
            if (line_number_ - last_filled_line_ > kMostBlankLines) {
                fail<LimitError>("{}:{}: more than {} blank lines follow each other", name(),
                                 last_filled_line_ + 1, kMostBlankLines);
            }
            return line;
        }
        held_.erase(held_.begin(), held_.begin() + line_start_);
        line_start_ = 0;
    }
}

}  // namespace cavity::io

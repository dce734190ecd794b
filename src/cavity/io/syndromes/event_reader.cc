#include "cavity/io/syndromes/event_reader.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/io/plumbing/plain_text.h"
#include "cavity/parity/binary_matrix.h"

namespace cavity::io {

namespace {

/// Shorter b8 shots in a regular file go to a `ShotReader`, which tells more kinds of wrong file from a
/// block of this many detectors.
constexpr size_t kLongShot = size_t{1} << 20;
/// What may lie between the events of a line: separators, quotes, and the bytes of a byte-order mark.
constexpr std::string_view kBetweenEvents = " \t,;\"\xEF\xBB\xBF";
/// More text than this without an event is refused, so that an endless run of it ends.
constexpr size_t kLongestGap = size_t{1} << 24;
/// A file of another kind shows it within this many bytes.
constexpr size_t kTellingBytes = 16;

}  // namespace

EventReader::EventReader(const std::string& path, const ShotLayout& layout) : layout_(layout) {
    if (layout.width == 0) fail("the model has no detectors, so there is nothing to stream");
    const bool is_text = layout.format == ShotFormat::zero_one, is_b8 = layout.format == ShotFormat::b8;
    if ((is_text || is_b8) && layout.appended != YesOrNo::yes) {
        bytes_.emplace(path, is_text ? ByteStream::Content::text : ByteStream::Content::binary);
        is_in_comment_ = layout.header == YesOrNo::yes;
        is_on_disk_ = bytes_->size_on_disk() > 0;
        if (is_text || !is_on_disk_ || layout.width >= kLongShot) return;
        bytes_.reset();
    }
    require_memory(packed_size(layout.width), "a whole shot in this format, unlike in 01 or b8,");
    rows_.emplace(path, layout);
}

std::span<const uint8_t> EventReader::flips() const {
    if (layout_.appended != YesOrNo::yes) return {};
    const size_t width = packed_size(layout_.observables);
    return std::span(rows_->flips()).subspan((shots_done_ - 1 - first_in_block_) * width, width);
}

size_t EventReader::read(size_t wanted, std::vector<uint8_t>& packed) {
    const bool is_text = bytes_ && layout_.format == ShotFormat::zero_one;
    if (!is_text) wanted = std::min(8 * packed_size(wanted), layout_.width - detectors_done_);
    packed.assign(packed_size(wanted), 0);
    const size_t got = is_text  ? read_text(wanted, packed)
                       : bytes_ ? read_bytes(wanted, packed)
                                : slice_row(wanted, packed);
    detectors_done_ += got;
    if (got < wanted && detectors_done_ > 0) {
        fail(
            "{}: expected {} detectors, but shot {} ends after {}; it is cut short, or belongs to another "
            "model",
            bytes_->name(), layout_.width, shots_done_ + 1, detectors_done_);
    }
    if (detectors_done_ == layout_.width) {
        ++shots_done_;
        detectors_done_ = 0;
        is_line_full_ = true;
    }
    return got;
}

size_t EventReader::read_text(size_t wanted, std::vector<uint8_t>& packed) {
    size_t got = 0;
    while (got < wanted) {
        // Each event takes a byte, so this many bytes hold no event too many.
        text_.resize(wanted - got);
        text_.resize(bytes_->fill(text_));
        if (text_.empty()) break;
        start_.append(text_, 0, kTellingBytes - start_.size());
        for (const char character : text_) {
            if (++gap_ > kLongestGap)
                fail<LimitError>("{}:{}: more than {} bytes hold no event", bytes_->name(), line_,
                                 kLongestGap);
            if (!is_event(character)) continue;
            gap_ = 0;
            if (character == '1') flip_bit(packed, got);
            ++got;
        }
    }
    return got;
}

bool EventReader::is_event(char character) {
    const char before = std::exchange(previous_, character);
    if (character == '\n' || character == '\r') {
        line_ += character == '\r' || before != '\r';
        is_line_full_ = is_in_comment_ = false;
        return false;
    }
    is_in_comment_ |= before == '#' && character == ' ';
    if (is_in_comment_) return false;
    if (before != '#' && (character == '0' || character == '1')) {
        if (!is_line_full_) return true;
        fail(
            "{}:{}: shot {} has all its {} detectors, but the line goes on; an earlier line is short, or the "
            "file belongs to another model or "
            "needs --appended-observables",
            bytes_->name(), line_, shots_done_, layout_.width);
    }
    if (before != '#' && (character == '#' || kBetweenEvents.find(character) != std::string_view::npos))
        return false;
    plain_text(start_, bytes_->name());
    const char wrong = before == '#' ? before : character;
    const bool is_printable = wrong > ' ' && wrong <= '~';
    fail("{}:{}: expected the events of a stream as the digits 0 and 1, but got {}", bytes_->name(), line_,
         is_printable ? fmt::format("'{}'", wrong) : fmt::format("the byte {}", static_cast<uint8_t>(wrong)));
}

size_t EventReader::read_bytes(size_t wanted, std::vector<uint8_t>& packed) {
    const size_t got = 8 * bytes_->fill({reinterpret_cast<char*>(packed.data()), packed.size()});
    if (got > wanted && packed.back() >> (wanted % 8) != 0) {
        fail(
            "{}: expected {} detectors, but shot {} has more bits; it belongs to another model, or needs "
            "--appended-observables",
            bytes_->name(), layout_.width, shots_done_ + 1);
    }
    return std::min(got, wanted);
}

size_t EventReader::slice_row(size_t wanted, std::vector<uint8_t>& packed) {
    if (shots_done_ == rows_->rows_read()) {
        first_in_block_ = shots_done_;
        if (rows_->read(is_on_disk_ ? 1 + kLongShot / layout_.width : 1, block_) == 0) return 0;
    }
    const size_t start = (shots_done_ - first_in_block_) * packed_size(layout_.width);
    std::copy_n(&block_[start + detectors_done_ / 8], packed.size(), packed.begin());
    return wanted;
}

}  // namespace cavity::io

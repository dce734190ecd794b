#include "cavity/io/syndromes/shot_writer.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"

namespace cavity::io {

ShotWriter::ShotWriter(Output& out, std::string_view format, size_t width) : out_(out), width_(width) {
    if (format != "csv" && format != "npy") format_ = parse_enum<ShotFormat>("the format of shots", format);
    if (format_ == ShotFormat::zero_one) frames_.emplace(out, format, width);
    if (format_ == ShotFormat::ptb64) group_.resize(width);
}

void ShotWriter::write_run(size_t zeros) {
    for (; zeros >= kLongestRun; zeros -= kLongestRun) out_ << static_cast<char>(kLongestRun);
    out_ << static_cast<char>(zeros);
}

void ShotWriter::write(std::span<const uint32_t> ones) {
    const size_t place_in_group = rows_++ % kShotsInGroup;
    switch (format_) {
        case ShotFormat::zero_one:
            bytes_.assign(width_, 0);
            for (const uint32_t one : ones) bytes_[one] = 1;
            return frames_->write(bytes_, 1);
        case ShotFormat::b8:
            bytes_.assign(packed_size(width_), 0);
            for (const uint32_t one : ones) flip_bit(bytes_, one);
            out_ << stored_bytes(bytes_);
            return;
        case ShotFormat::dets:
            out_ << "shot";
            for (const uint32_t one : ones) out_ << " L" << one;
            out_ << '\n';
            return;
        case ShotFormat::hits:
            for (const uint32_t one : ones) out_ << (one == ones[0] ? "" : ",") << one;
            out_ << '\n';
            return;
        case ShotFormat::r8:
            for (size_t i = 0; i <= ones.size(); ++i)
                write_run((i < ones.size() ? ones[i] : width_) - (i > 0 ? ones[i - 1] + 1 : 0));
            return;
        case ShotFormat::ptb64:
            for (const uint32_t one : ones) group_[one] |= uint64_t{1} << place_in_group;
            if (place_in_group + 1 < kShotsInGroup) return;
            out_ << stored_bytes(group_);
            std::ranges::fill(group_, 0);
            return;
    }
}

void ShotWriter::finish() {
    if (frames_) frames_->finish();
    if (format_ == ShotFormat::ptb64 && rows_ % kShotsInGroup != 0)
        fail("ptb64 holds shots in groups of 64, but there are {}; write another format, such as b8", rows_);
}

}  // namespace cavity::io

#include "cavity/io/channel_codes/frames_file.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/codes/frame_kernels.h"
#include "cavity/io/arrays/array_file.h"

namespace cavity::io {

namespace {

/// The loop has no branch, so that it vectorises.
template <std::floating_point Real>
bool are_all_bits(std::span<const Real> values) {
    uint32_t others = 0;
    for (const Real x : values) others |= static_cast<uint32_t>(x != 0) & static_cast<uint32_t>(x != 1);
    return others == 0;
}

bool are_all_bits(std::span<const uint8_t> values) {
    return std::accumulate(values.begin(), values.end(), uint8_t{0}, std::bit_or<uint8_t>()) <= 1;
}

bool is_bit(double value) {
    return value == 0 || value == 1;
}

}  // namespace

FrameReader::FrameReader(const std::string& path, Values values, const TableOptions& options)
    : input_(path), values_(values) {
    is_npy(path, input_) ? open_npy() : open_text(options);
}

void FrameReader::open_text(const TableOptions& options) {
    const bool are_bits = values_ == Values::bits;
    rows_.emplace(input_, are_bits ? NumberRows::Content::bits : NumberRows::Content::llrs, options);
    size_t width = rows_->read(held_);
    if (width == 0 && input_.line_number() > 0) fail("{}: expected rows of numbers, but found none", name());
    // Rows of bits often start 0,1 and single columns 0, so those are data unless the user says otherwise.
    const bool is_usual = width == 1 || are_bits;
    if (const auto& numbered = rows_->numbered_row();
        numbered && (is_usual ? options.header == YesOrNo::yes : numbered->is_header(true, true))) {
        held_.clear();
        width = rows_->read(held_);
    } else {
        may_have_header_ = numbered && width == 1;
    }
    is_flat_ = width == 1;
    while (is_flat_ && rows_->read(held_) > 0) continue;
    row_width_ = held_.size();
}

void FrameReader::open_npy() {
    const std::vector<size_t>& shape = npy_.emplace(input_).shape();
    npy_size_ = npy_->left();
    is_flat_ = shape.size() < 2 || shape.back() == 1;
    row_width_ = is_flat_ ? npy_size_ : shape.back();
    if (!npy_->column_major()) return;
    require_memory(24.0 * npy_->left(), name());
    Buffer<double> stored(npy_->left());
    npy_->read(std::span(stored));
    const std::vector<double> ordered = NumericArray{shape, true, std::move(stored)}.to_doubles();
    held_.assign(ordered.begin(), ordered.end());
}

std::optional<size_t> FrameReader::frame_count(size_t width) const {
    return npy_ ? std::optional(npy_size_ / width) : std::nullopt;
}

void FrameReader::require_width(size_t width) {
    if (std::exchange(may_have_header_, false) && row_width_ % width == 1) {
        --row_width_;
        ++next_held_;
    }
    if (is_flat_ ? row_width_ % width == 0 : row_width_ == width || row_width_ == 0) return;
    fail("{}: expected {} {} for each frame, but {} {}", name(), width,
         values_ == Values::bits ? "bits" : "LLRs", is_flat_ ? "the file holds" : "a row holds", row_width_);
}

template <typename T>
void FrameReader::check_npy_values(std::span<const T> values, size_t width) const {
    const bool are_bits = values_ == Values::bits;
    if (are_bits && are_all_bits(values)) return;
    if constexpr (std::is_same_v<T, float>) {
        if (!are_bits && !codes::has_nan(values)) return;
    }
    const auto wrong =
        std::ranges::find_if(values, [&](double x) { return are_bits ? !is_bit(x) : std::isnan(x); });
    if (wrong == values.end()) return;
    const size_t place = wrong - values.begin();
    fail("{}: expected {}, but value {} of frame {} is {}", name(),
         are_bits ? "only the bits 0 and 1" : "LLRs", place % width, frames_read_ + place / width, *wrong);
}

template <typename T>
size_t FrameReader::read_frames(size_t most, size_t width, Buffer<T>& frames) {
    require_width(width);
    frames.clear();
    if (npy_ && !npy_->column_major()) {
        frames.resize(std::min(most * width, npy_->left()));
        npy_->read(std::span(frames));
    }
    while (frames.size() < most * width) {
        if (next_held_ == held_.size()) {
            held_.clear();
            next_held_ = 0;
            if (npy_ || rows_->read(held_) == 0) break;
        }
        frames.resize(frames.size() + width);
        std::copy_n(held_.begin() + next_held_, width, frames.end() - width);
        next_held_ += width;
    }
    if (npy_) check_npy_values<T>(frames, width);
    frames_read_ += frames.size() / width;
    return frames.size() / width;
}

size_t FrameReader::read(size_t most, size_t width, Buffer<float>& frames) {
    return read_frames(most, width, frames);
}

size_t FrameReader::read(size_t most, size_t width, Buffer<double>& frames) {
    return read_frames(most, width, frames);
}

size_t FrameReader::read(size_t most, size_t width, Buffer<uint8_t>& frames) {
    // Text is checked as it is parsed. Other arrays must be checked before they are narrowed.
    if (!npy_ || npy_->kind() == "u1" || npy_->kind() == "b1") return read_frames(most, width, frames);
    const size_t count = read(most, width, wide_bits_);
    frames.resize(wide_bits_.size());
    std::ranges::copy(wide_bits_, frames.begin());
    return count;
}

template <typename T>
FrameWriter<T>::FrameWriter(Output& out, std::string_view format, size_t width,
                            std::optional<size_t> frame_count)
    : out_(out), width_(width), is_csv_(format == "csv") {
    if (format == "npy") npy_.emplace(out, width, frame_count);
}

template <typename T>
void FrameWriter<T>::write(std::span<const T> frames, size_t count) {
    if (npy_) return npy_->write(frames, count);
    for (; count > 0; --count, frames = frames.subspan(width_)) {
        if constexpr (std::is_integral_v<T>) {
            if (!is_csv_) {
                out_ << bits_as_text(frames.first(width_)) << '\n';
                continue;
            }
        }
        for (size_t i = 0; i < width_; ++i)
            out_ << frames[i] << (i + 1 == width_ ? '\n' : is_csv_ ? ',' : ' ');
    }
}

template <typename T>
void FrameWriter<T>::finish() {
    if (npy_) npy_->finish();
}

template class FrameWriter<uint8_t>;
template class FrameWriter<float>;

std::string bits_as_text(std::span<const uint8_t> bits) {
    std::string text(bits.size(), '0');
    std::ranges::transform(bits, text.begin(), [](uint8_t bit) { return static_cast<char>('0' + bit); });
    return text;
}

}  // namespace cavity::io

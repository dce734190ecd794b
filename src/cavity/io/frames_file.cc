#include "cavity/io/frames_file.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/out_of_memory.h"
#include "cavity/base/text.h"
#include "cavity/codes/frame_kernels.h"
#include "cavity/io/array_file.h"
#include "cavity/io/plain_text.h"

namespace cavity {

namespace {

/// Without a branch, so that it runs on vectors.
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

FrameReader::FrameReader(const std::string& path, Values values)
    : input_(path), values_(values), rows_(input_.name(), NumberRows::Infinities::allowed) {
    if (is_npy(path, input_)) {
        open_npy();
        return;
    }
    if (!read_row() && input_.line_number() > 0) fail("{}: expected rows of numbers, but found none", name());
    is_flat_ = rows_.width() == 1;
    while (is_flat_ && read_row()) {
    }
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

/// Appends the next row of text to `held_`.
bool FrameReader::read_row() {
    for (const size_t before = held_.size(); held_.size() == before;) {
        const std::optional<std::string_view> line = input_.read_line();
        if (!line) return false;
        const bool needs_checking = read_within_memory(name(), [&] {
            if (values_ == Values::bits && read_joined_bits(*line)) return false;
            rows_.read_line(*line, input_.line_number(), held_);
            return values_ == Values::bits;
        });
        if (!needs_checking) continue;
        if (const auto wrong = std::find_if_not(held_.begin() + before, held_.end(), is_bit);
            wrong != held_.end())
            fail("{}:{}: expected only the bits 0 and 1, but got {}", name(), input_.line_number(), *wrong);
    }
    return true;
}

bool FrameReader::read_joined_bits(std::string_view line) {
    line = plain_text(line, name());
    if (rows_.has_row_labels() || line.starts_with(',') || line.starts_with(';')) return false;
    const size_t before = held_.size();
    held_.resize(before + line.size());
    size_t width = 0;
    for (const char c : line.substr(0, line.find("# "))) {
        if (c == '0' || c == '1') {
            held_[before + width++] = c - '0';
        } else if (c != ' ' && c != '\t' && c != '"') {
            width = 0;
            break;
        }
    }
    held_.resize(before + width);
    if (width > 0) rows_.count_row(width, input_.line_number());
    return width > 0;
}

void FrameReader::require_width(size_t width) const {
    if (is_flat_ ? row_width_ % width == 0 : row_width_ == width || row_width_ == 0) return;
    fail("{}: expected {} {} for each frame, but {} {}", name(), width,
         values_ == Values::bits ? "bits" : "LLRs", is_flat_ ? "the file holds" : "a row holds", row_width_);
}

template <typename T>
void FrameReader::check_npy_values(std::span<const T> values, size_t width) const {
    const bool are_bits = values_ == Values::bits;
    if (are_bits && are_all_bits(values)) return;
    if constexpr (std::is_same_v<T, float>) {
        if (!are_bits && !has_nan(values)) return;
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
            if (npy_ || !read_row()) break;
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
FrameWriter<T>::FrameWriter(const std::string& path, size_t width, std::optional<size_t> frame_count,
                            bool as_csv)
    : out_(path),
      width_(width),
      is_npy_(file_extension(path) == "npy"),
      is_csv_(as_csv || file_extension(path) == "csv"),
      lacks_header_(is_npy_ && !frame_count) {
    if (is_npy_ && frame_count) write_header(*frame_count);
}

template <typename T>
void FrameWriter<T>::write_header(size_t frame_count) {
    write_npy_header(out_, std::is_integral_v<T> ? "u1" : "f4", frame_count, width_);
}

template <typename T>
void FrameWriter<T>::write_binary(std::span<const T> frames) {
    out_ << std::string_view(reinterpret_cast<const char*>(frames.data()), frames.size_bytes());
}

template <typename T>
void FrameWriter<T>::write(std::span<const T> frames) {
    if (lacks_header_) {
        std::copy(frames.begin(), frames.end(), held_.emplace_back(frames.size()).begin());
        return;
    }
    if (is_npy_) return write_binary(frames);
    for (; !frames.empty(); frames = frames.subspan(width_)) {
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
void FrameWriter<T>::commit() {
    if (lacks_header_) {
        size_t size = 0;
        for (const Buffer<T>& block : held_) size += block.size();
        write_header(size / width_);
        for (const Buffer<T>& block : held_) write_binary(block);
    }
    out_.commit();
}

template class FrameWriter<uint8_t>;
template class FrameWriter<float>;

std::string bits_as_text(std::span<const uint8_t> bits) {
    std::string text(bits.size(), '0');
    std::ranges::transform(bits, text.begin(), [](uint8_t bit) { return static_cast<char>('0' + bit); });
    return text;
}

}  // namespace cavity

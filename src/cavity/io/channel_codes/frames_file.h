#pragma once

// Frames of bits or LLRs: a frame a line of text, or a row of a .npy array.

#include "cavity/io/arrays/npy.h"
#include "cavity/io/arrays/number_rows.h"

namespace cavity::io {

/// Streams frames. Text is read as `NumberRows`. A flat array, or a single column, holds one frame after
/// another.
class FrameReader {
  public:
    enum class Values { bits, llrs };

    FrameReader(const std::string& path, Values values, const TableOptions& options = {});

    const std::string& name() const { return input_.name(); }
    /// The values in a row, or all of them if they are flat; 0 for an empty file.
    size_t row_width() const { return row_width_; }
    /// The frames of this width in a .npy array. Text does not say.
    std::optional<size_t> frame_count(size_t width) const;
    /// Whether the values may lie beyond the range of a float.
    bool holds_doubles() const { return !npy_ || npy_->kind() == "f8"; }

    /// Replaces `frames` by up to `most` frames of `width` values, and returns their number. Fewer means the
    /// end of the file.
    size_t read(size_t most, size_t width, Buffer<float>& frames);
    size_t read(size_t most, size_t width, Buffer<double>& frames);
    size_t read(size_t most, size_t width, Buffer<uint8_t>& frames);

  private:
    void open_npy();
    void open_text(const TableOptions& options);
    void require_width(size_t width);
    template <typename T>
    size_t read_frames(size_t most, size_t width, Buffer<T>& frames);
    template <typename T>
    void check_npy_values(std::span<const T> values, size_t width) const;

    Input input_;
    Values values_;
    std::optional<NpyReader> npy_;
    std::optional<NumberRows> rows_;
    Buffer<double> held_;  ///< Read ahead; those from `next_held_` on are still to be handed out.
    size_t next_held_ = 0;
    size_t row_width_ = 0, npy_size_ = 0, frames_read_ = 0;
    bool is_flat_ = false;
    bool may_have_header_ = false;  ///< A header would make a single column one value too long.
    Buffer<float> wide_bits_;
};

/// Writes frames in the format "npy", "csv", or else a frame a line, with spaces between LLRs and nothing
/// between bits.
template <typename T>
class FrameWriter {
  public:
    /// Without `frame_count`, the frames of a .npy array are held until `finish`.
    FrameWriter(Output& out, std::string_view format, size_t width, std::optional<size_t> frame_count = {});

    void write(std::span<const T> frames, size_t count);
    /// The output can then be committed.
    void finish();

  private:
    Output& out_;
    size_t width_;
    bool is_csv_;
    std::optional<NpyWriter<T>> npy_;
};

/// "0110".
std::string bits_as_text(std::span<const uint8_t> bits);

}  // namespace cavity::io

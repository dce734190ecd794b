#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "cavity/io/arrays/number_rows.h"
#include "cavity/io/plumbing/input.h"
#include "cavity/io/plumbing/tokenizer.h"

namespace cavity::io {

/// Stim's formats for rows of bits. With ones at 1 and 3, a row of five is:
///
///     b8     the byte 0b01010
///     01     "01010"
///     dets   "shot D1 D3"
///     hits   "1,3"
///     r8     the bytes 1, 1, 1: the zeros before each one, and before a last one that ends the row
///     ptb64  a bit in each of five words, which hold 64 rows together
enum class ShotFormat : unsigned char { b8, zero_one, dets, hits, r8, ptb64 };
constexpr std::array<const char*, 6> names_of(ShotFormat) {
    return {"b8", "01", "dets", "hits", "r8", "ptb64"};
}

/// In r8, this byte stands for 255 zeros with no one after them.
constexpr size_t kLongestRun = 255;
constexpr size_t kShotsInGroup = 64;

/// What the bits of a row stand for.
enum class ShotBits : unsigned char { detectors, observables, checks };

struct ShotLayout {
    ShotFormat format;
    ShotBits kind;
    size_t width;
    /// Whether each row ends with `observables` more bits, as under Stim's --append_observables.
    YesOrNo appended = YesOrNo::automatic;
    size_t observables = 0;
    /// Whether the first row is a header. Only the format 01 can have one.
    YesOrNo header = YesOrNo::automatic;
};

/// Streams rows of bits. The format 01 is read as `NumberRows`. A dets file may list both detectors and
/// observables, and the reader takes the kind that it was asked for.
class ShotReader {
  public:
    ShotReader(const std::string& path, const ShotLayout& layout);

    /// Replaces `packed` by up to `most` packed rows, and returns their number. Fewer means the end of the
    /// file.
    size_t read(size_t most, std::vector<uint8_t>& packed);
    /// The packed observables that were appended to the rows last read.
    const std::vector<uint8_t>& flips() const { return flips_; }

    const std::string& name() const { return input_.name(); }
    size_t rows_read() const { return rows_read_; }
    /// Whether the first row, which was read as data, could have been a header.
    bool may_have_header() const {
        return table_ && table_->numbered_row() && layout_.header != YesOrNo::yes;
    }

  private:
    void refuse_text();
    size_t read_b8(std::vector<uint8_t>& packed);
    void refuse_appended_observables(std::span<const uint8_t> data, bool is_whole_file) const;
    bool read_row(std::span<uint8_t> row);
    bool read_zero_one(std::span<uint8_t> row);
    bool read_dets(std::span<uint8_t> row);
    bool read_hits(std::span<uint8_t> row);
    bool read_r8(std::span<uint8_t> row);
    bool read_ptb64(std::span<uint8_t> row);
    void split_off_flips(size_t rows, std::vector<uint8_t>& packed);
    std::string describe_row() const;
    std::string describe_causes() const;

    Input input_;
    ShotLayout layout_;
    size_t row_bits_;  ///< With any appended observables.
    size_t rows_read_ = 0;
    std::vector<uint8_t> flips_;

    Tokenizer line_;
    std::optional<NumberRows> table_;
    Buffer<double> bits_;
    /// The run lengths, or the group's packed rows, of which those from `next_ahead_` on are still unread.
    std::vector<uint8_t> ahead_;
    size_t next_ahead_ = 0;
};

}  // namespace cavity::io

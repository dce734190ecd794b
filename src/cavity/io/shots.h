#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "cavity/io/input.h"
#include "cavity/io/output.h"
#include "cavity/io/tokenizer.h"

namespace cavity {

/// Stim's formats for rows of bits: packed bytes, a line of 0s and 1s, or a line such as "shot D3 D17 L0".
enum class ShotFormat : unsigned char { b8, zero_one, dets };
constexpr std::array<const char*, 3> names_of(ShotFormat) {
    return {"b8", "01", "dets"};
}

/// What the bits of a row stand for.
enum class ShotBits : unsigned char { detectors, observables, checks };

/// Rows of numbers as NumPy and spreadsheets save them. A comment needs its space, or a line that starts with
/// a spreadsheet's #N/A would vanish.
constexpr Syntax kNumberRows = {.separators = ",;\"", .line_comment = "# ", .lines = true};

/// Streams rows of bits. In the format 01 the bits may be separated by spaces, commas or semicolons. A dets
/// file may list both detectors and observables, and the reader takes the kind that it was asked for.
class ShotReader {
  public:
    ShotReader(const std::string& path, ShotFormat format, ShotBits kind, size_t width);

    /// Replaces `packed` by up to `most` packed rows, and returns their number. Fewer means the end of the
    /// file.
    size_t read(size_t most, std::vector<uint8_t>& packed);

    const std::string& name() const { return input_.name(); }
    size_t rows_read() const { return rows_read_; }

  private:
    size_t read_b8(std::vector<uint8_t>& packed);
    bool read_line(std::span<uint8_t> row);
    void parse_zero_one(std::span<uint8_t> row);
    void parse_dets(std::span<uint8_t> row);
    const char* noun() const;

    Input input_;
    Tokenizer line_;
    ShotFormat format_;
    ShotBits kind_;
    size_t width_;
    size_t rows_read_ = 0;
};

/// Writes one packed row of `width` bits. In the format dets, ones are written as observables.
void write_shot(Output& out, ShotFormat format, std::span<const uint8_t> row, size_t width);

}  // namespace cavity

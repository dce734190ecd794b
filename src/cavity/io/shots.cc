#include "cavity/io/shots.h"

#include <algorithm>

#include "cavity/base/limits.h"
#include "cavity/io/plain_text.h"
#include "cavity/io/stim_target.h"
#include "cavity/parity/bits.h"

namespace cavity {

namespace {

bool is_bit_string(std::string_view text) {
    unsigned char others = 0;
    for (const char c : text) others |= (c & ~1) ^ '0';
    return others == 0;
}

/// Eight characters at a time: the product gathers their low bits in its top byte.
void pack_bit_string(std::string_view text, std::span<uint8_t> row) {
    for (size_t byte = 0; byte < row.size(); ++byte) {
        uint64_t characters = 0;
        std::memcpy(&characters, &text[8 * byte], std::min<size_t>(8, text.size() - 8 * byte));
        row[byte] = ((characters & 0x0101010101010101) * 0x0102040810204080) >> 56;
    }
}

}  // namespace

ShotReader::ShotReader(const std::string& path, ShotFormat format, ShotBits kind, size_t width)
    : input_(path, format == ShotFormat::b8 ? Input::Content::binary : Input::Content::text),
      line_({}, input_.name(), kNumberRows),
      format_(format),
      kind_(kind),
      width_(width) {}

const char* ShotReader::noun() const {
    return std::array{"detectors", "observables", "checks"}[static_cast<int>(kind_)];
}

size_t ShotReader::read(size_t most, std::vector<uint8_t>& packed) {
    const size_t bytes = packed_size(width_);
    packed.assign(most * bytes, 0);
    size_t rows = 0;
    if (format_ == ShotFormat::b8) {
        rows = read_b8(packed);
    } else {
        while (rows < most && read_line(std::span(packed).subspan(rows * bytes, bytes))) ++rows;
    }
    packed.resize(rows * bytes);
    rows_read_ += rows;
    return rows;
}

size_t ShotReader::read_b8(std::vector<uint8_t>& packed) {
    const size_t bytes = packed_size(width_);
    if (bytes == 0)
        fail("{}: the model has no {}, so b8 cannot tell how many shots there are", name(), noun());
    char* const begin = reinterpret_cast<char*>(packed.data());
    const std::string_view data(begin, input_.read({begin, packed.size()}));
    if (rows_read_ == 0) refuse_binary_format(data, name());
    const bool is_01 =
        width_ >= 8 && data.find_first_of("\r\n") == width_ && is_bit_string(data.substr(0, width_));
    if (rows_read_ == 0 && (is_01 || data.starts_with("shot D") || data.starts_with("shot\ns"))) {
        fail("{}: expected the format b8, but this is text in the format {}", name(), is_01 ? "01" : "dets");
    }
    const size_t rows = data.size() / bytes;
    if (data.size() % bytes != 0) {
        fail(
            "{}: expected {} bytes in each shot, for {} {}, but shot {} has {}; the file, of {} bytes, is "
            "cut short or "
            "belongs to another model",
            name(), bytes, width_, noun(), rows_read_ + rows + 1, data.size() % bytes,
            rows_read_ * bytes + data.size());
    }
    for (size_t row = 0; width_ % 8 != 0 && row < rows; ++row) {
        const uint8_t last = packed[(row + 1) * bytes - 1];
        if (last >> (width_ % 8) == 0) continue;
        fail(
            "{}: expected {} {}, but shot {} has at least {} bits; it may have observables appended, or "
            "belong to "
            "another model",
            name(), width_, noun(), rows_read_ + row + 1, 8 * (bytes - 1) + std::bit_width(last));
    }
    return rows;
}

bool ShotReader::read_line(std::span<uint8_t> row) {
    while (const std::optional<std::string_view> text = input_.read_line()) {
        if (format_ == ShotFormat::zero_one && text->size() == width_ && is_bit_string(*text)) {
            pack_bit_string(*text, row);
            return true;
        }
        line_.restart(*text, input_.line_number());
        if (line_.at_end()) continue;
        format_ == ShotFormat::dets ? parse_dets(row) : parse_zero_one(row);
        return true;
    }
    return false;
}

void ShotReader::parse_zero_one(std::span<uint8_t> row) {
    size_t count = 0;
    const auto append = [&](bool one) {
        if (one && count < width_) flip_bit(row, count);
        ++count;
    };
    while (!line_.at_end()) {
        if (is_bit_string(line_.peek())) {
            for (const char c : line_.token("bits")) append(c == '1');
            continue;
        }
        // NumPy writes 1 as 1.000000000000000000e+00.
        const size_t start = line_.position();
        const double value = line_.try_number().value_or(-1);
        if (value != 0 && value != 1) {
            line_.seek(start);
            line_.fail_expecting("0s and 1s");
        }
        append(value == 1);
    }
    if (count != width_)
        line_.fail_at(0, fmt::format("expected {} {}, but the line has {}", width_, noun(), count));
}

void ShotReader::parse_dets(std::span<uint8_t> row) {
    line_.expect("shot");
    const char wanted = kind_ == ShotBits::observables ? 'L' : 'D';
    while (!line_.at_end()) {
        const char letter = (line_.remaining()[0] | ' ') == 'l' ? 'L' : 'D';
        const uint32_t index = read_stim_target(line_, letter, "a target such as D0 or L0",
                                                letter == wanted ? width_ : kMaxVariables);
        if (letter == wanted) flip_bit(row, index);
    }
}

void write_shot(Output& out, ShotFormat format, std::span<const uint8_t> row, size_t width) {
    if (format == ShotFormat::b8) {
        out << std::string_view(reinterpret_cast<const char*>(row.data()), row.size());
        return;
    }
    if (format == ShotFormat::dets) out << "shot";
    for (size_t i = 0; i < width; ++i) {
        if (format == ShotFormat::zero_one) {
            out << (test_bit(row, i) ? '1' : '0');
        } else if (test_bit(row, i)) {
            out << " L" << i;
        }
    }
    out << '\n';
}

}  // namespace cavity

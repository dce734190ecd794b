#include "cavity/io/syndromes/shots.h"

#include <algorithm>
#include <cstring>

#include "cavity/base/limits.h"
#include "cavity/base/options.h"
#include "cavity/io/plumbing/plain_text.h"
#include "cavity/io/syndromes/stim_target.h"
#include "cavity/parity/bits.h"

namespace cavity::io {

namespace {

/// A comment needs its space, or a line that starts with a spreadsheet's #N/A would vanish.
constexpr Syntax kListsOfOnes = {.separators = ",;\"", .line_comment = "# ", .lines = true};

bool is_packed(ShotFormat format) {
    return format == ShotFormat::b8 || format == ShotFormat::r8 || format == ShotFormat::ptb64;
}

/// Eight characters at a time: the product gathers their low bits in its top byte.
void pack_bit_string(std::string_view text, std::span<uint8_t> row) {
    for (size_t byte = 0; byte < row.size(); ++byte) {
        uint64_t characters = 0;
        std::memcpy(&characters, &text[8 * byte], std::min<size_t>(8, text.size() - 8 * byte));
        row[byte] = ((characters & 0x0101010101010101) * 0x0102040810204080) >> 56;
    }
}

/// The first of the packed rows that has a one beyond its `bits`.
std::optional<size_t> find_set_padding(std::span<const uint8_t> rows, size_t bits) {
    const size_t bytes = packed_size(bits);
    for (size_t end = bytes; bits % 8 != 0 && end <= rows.size(); end += bytes) {
        if (rows[end - 1] >> (bits % 8) != 0) return end / bytes - 1;
    }
    return std::nullopt;
}

template <typename T>
size_t read_bytes(Input& input, std::vector<T>& block) {
    return input.read({reinterpret_cast<char*>(block.data()), block.size() * sizeof(T)});
}

}  // namespace

ShotReader::ShotReader(const std::string& path, const ShotLayout& layout)
    : input_(path, is_packed(layout.format) ? Input::Content::binary : Input::Content::text),
      layout_(layout),
      row_bits_(layout.width + (layout.appended == YesOrNo::yes ? layout.observables : 0)),
      line_({}, input_.name(), kListsOfOnes) {
    if (is_packed(layout.format)) refuse_text();
    if (row_bits_ == 0 && (layout.format == ShotFormat::b8 || layout.format == ShotFormat::ptb64))
        fail("{}: with {}, {} cannot tell how many shots there are", name(), describe_row(),
             name_of(layout.format));
    if (layout.format != ShotFormat::zero_one) return;
    table_.emplace(input_, NumberRows::Content::bits, TableOptions{.header = layout.header});
    if (table_->numbered_row() && layout.header == YesOrNo::yes) table_->next_line();
}

std::string ShotReader::describe_row() const {
    const char* noun = std::array{"detectors", "observables", "checks"}[static_cast<int>(layout_.kind)];
    return fmt::format(
        "{} {}{}", layout_.width, noun,
        row_bits_ > layout_.width ? fmt::format(" and {} observables", layout_.observables) : "");
}

/// Suggests why the rows may have the wrong length.
std::string ShotReader::describe_causes() const {
    if (layout_.kind == ShotBits::observables) return "it belongs to another model, or needs --obs-in-format";
    if (layout_.observables == 0 || layout_.appended != YesOrNo::automatic)
        return "it belongs to another model";
    return "it belongs to another model, or has the observables appended and needs --appended-observables";
}

void ShotReader::refuse_text() {
    const std::string_view start = input_.peek(std::max<size_t>(row_bits_ + 1, 16));
    refuse_binary_format(start, name());
    const bool is_01 = row_bits_ >= 8 && start.find_first_of("\r\n") == row_bits_ &&
                       is_bit_string(start.substr(0, row_bits_));
    if (!is_01 && !start.starts_with("shot D") && !start.starts_with("shot\ns")) return;
    fail("{}: expected the format {}, but this is text in the format {}", name(), name_of(layout_.format),
         is_01 ? "01" : "dets");
}

size_t ShotReader::read(size_t most, std::vector<uint8_t>& packed) {
    const size_t bytes = packed_size(row_bits_), before = rows_read_;
    packed.assign(most * bytes, 0);
    if (layout_.format == ShotFormat::b8) {
        rows_read_ += read_b8(packed);
    } else {
        while (rows_read_ - before < most &&
               read_row(std::span(packed).subspan((rows_read_ - before) * bytes, bytes)))
            ++rows_read_;
    }
    const size_t rows = rows_read_ - before;
    if (row_bits_ > layout_.width) split_off_flips(rows, packed);
    packed.resize(rows * packed_size(layout_.width));
    return rows;
}

void ShotReader::split_off_flips(size_t rows, std::vector<uint8_t>& packed) {
    const size_t whole = packed_size(row_bits_), kept = packed_size(layout_.width);
    const size_t flip_bytes = packed_size(layout_.observables);
    flips_.assign(rows * flip_bytes, 0);
    for (size_t shot = 0; shot < rows; ++shot) {
        const std::span row(&packed[shot * whole], whole);
        for (size_t i = 0; i < layout_.observables; ++i) {
            if (!test_bit(row, layout_.width + i)) continue;
            flip_bit(row, layout_.width + i);
            flip_bit(std::span(flips_).subspan(shot * flip_bytes), i);
        }
        std::memmove(&packed[shot * kept], row.data(), kept);
    }
}

size_t ShotReader::read_b8(std::vector<uint8_t>& packed) {
    const size_t bytes = packed_size(row_bits_);
    const std::span data(packed.data(), read_bytes(input_, packed));
    const size_t rows = data.size() / bytes;
    if (data.size() % bytes != 0) {
        fail(
            "{}: expected {} bytes in each shot, for {}, but shot {} has {}; the file, of {} bytes, is cut "
            "short, or {}",
            name(), bytes, describe_row(), rows_read_ + rows + 1, data.size() % bytes,
            rows_read_ * bytes + data.size(), describe_causes());
    }
    if (const std::optional<size_t> row = find_set_padding(data, row_bits_)) {
        fail("{}: expected {}, but shot {} has at least {} bits; {}", name(), describe_row(),
             rows_read_ + *row + 1, 8 * (bytes - 1) + std::bit_width(data[(*row + 1) * bytes - 1]),
             describe_causes());
    }
    if (rows_read_ == 0 && layout_.appended == YesOrNo::automatic)
        refuse_appended_observables(data, data.size() < packed.size());
    return rows;
}

/// Detects appended observables from the padding. 6,000 bytes are 1,200 shots of 40 bits, or 1,000 of 41, but
/// only the second explains why seven bits of every sixth byte are always zero.
void ShotReader::refuse_appended_observables(std::span<const uint8_t> data, bool is_whole_file) const {
    // If this many ones were expected in the padding, chance would leave it empty in under one file of 100.
    constexpr size_t kTellingOnes = 5;
    const size_t bits = row_bits_ + layout_.observables, bytes = packed_size(bits);
    if (bytes == packed_size(row_bits_) || (is_whole_file && data.size() % bytes != 0)) return;
    if (bits % 8 == 0 || find_set_padding(data, bits)) return;
    size_t ones = 0;
    for (const uint8_t byte : data) ones += std::popcount<uint8_t>(byte >> (bits % 8));
    if (ones < kTellingOnes * bytes) return;
    fail(
        "{}: this looks like shots of {} bytes, with the observables appended, rather than of {}; say which "
        "with "
        "--appended-observables or --appended-observables no",
        name(), bytes, packed_size(row_bits_));
}

bool ShotReader::read_row(std::span<uint8_t> row) {
    switch (layout_.format) {
        case ShotFormat::dets:
            return read_dets(row);
        case ShotFormat::hits:
            return read_hits(row);
        case ShotFormat::r8:
            return read_r8(row);
        case ShotFormat::ptb64:
            return read_ptb64(row);
        default:
            return read_zero_one(row);
    }
}

bool ShotReader::read_zero_one(std::span<uint8_t> row) {
    while (const std::optional<std::string_view> text = table_->next_line()) {
        if (text->size() == row_bits_ && is_bit_string(*text)) {
            pack_bit_string(*text, row);
            return true;
        }
        bits_.clear();
        if (table_->parse(*text, bits_) == 0) continue;
        if (bits_.size() != row_bits_) {
            fail("{}: expected {}, but the line has {}{}", table_->place(), describe_row(), bits_.size(),
                 bits_.size() == row_bits_ + layout_.observables ? "; " + describe_causes() : "");
        }
        for (size_t i = 0; i < row_bits_; ++i) {
            if (bits_[i] != 0) flip_bit(row, i);
        }
        return true;
    }
    return false;
}

/// A target that is listed twice is one event, as it is to Stim.
bool ShotReader::read_dets(std::span<uint8_t> row) {
    do {
        const std::optional<std::string_view> text = input_.read_line();
        if (!text) return false;
        line_.restart(*text, input_.line_number());
    } while (line_.at_end());
    line_.expect("shot");
    const char wanted = layout_.kind == ShotBits::observables ? 'L' : 'D';
    while (!line_.at_end()) {
        const char letter = (line_.remaining()[0] | ' ') == 'l' ? 'L' : 'D';
        const size_t first = letter == wanted ? 0 : layout_.width;
        const size_t count = letter == wanted ? layout_.width : row_bits_ - layout_.width;
        const bool is_kept = letter == wanted || count > 0;
        const size_t place = first + read_stim_target(line_, letter, "a target such as D0 or L0",
                                                      is_kept ? count : kMaxVariables);
        if (is_kept && !test_bit(row, place)) flip_bit(row, place);
    }
    return true;
}

/// A blank line is a shot, and an index that is listed twice cancels, as it does in Stim.
bool ShotReader::read_hits(std::span<uint8_t> row) {
    const std::optional<std::string_view> text = input_.read_line(Input::BlankLines::are_data);
    if (!text) return false;
    for (line_.restart(*text, input_.line_number()); !line_.at_end();) {
        const size_t position = line_.position();
        const uint64_t index = line_.integer("the index of a bit");
        if (index >= row_bits_) {
            line_.fail_at(position, fmt::format("expected {}, but got the index {}; {}", describe_row(),
                                                index, describe_causes()));
        }
        flip_bit(row, index);
    }
    return true;
}

bool ShotReader::read_r8(std::span<uint8_t> row) {
    constexpr size_t kRunsAtOnce = size_t{1} << 16;
    for (size_t place = 0;;) {
        if (next_ahead_ == ahead_.size()) {
            ahead_.resize(kRunsAtOnce);
            ahead_.resize(read_bytes(input_, ahead_));
            next_ahead_ = 0;
            if (ahead_.empty() && place == 0) return false;
            if (ahead_.empty()) fail("{}: the file ends inside shot {}", name(), rows_read_ + 1);
        }
        const size_t zeros = ahead_[next_ahead_++];
        place += zeros;
        if (place > row_bits_) {
            fail("{}: expected {}, but shot {} has at least {} bits; {}", name(), describe_row(),
                 rows_read_ + 1, place, describe_causes());
        }
        if (zeros == kLongestRun) continue;
        if (place == row_bits_) return true;
        flip_bit(row, place++);
    }
}

bool ShotReader::read_ptb64(std::span<uint8_t> row) {
    if (next_ahead_ == ahead_.size()) {
        std::vector<uint64_t> words(row_bits_);
        const size_t got = read_bytes(input_, words);
        if (got == 0) return false;
        if (got < 8 * row_bits_) {
            fail(
                "{}: expected {} bytes for each 64 shots of {}, but the last have {}; the file is cut short, "
                "or {}",
                name(), 8 * row_bits_, describe_row(), got, describe_causes());
        }
        ahead_.assign(kShotsInGroup * row.size(), 0);
        next_ahead_ = 0;
        for (size_t i = 0; i < row_bits_; ++i)
            parity::for_each_one(
                words[i], [&](uint32_t shot) { flip_bit(std::span(ahead_).subspan(shot * row.size()), i); });
    }
    std::copy_n(&ahead_[next_ahead_], row.size(), row.begin());
    next_ahead_ += row.size();
    return true;
}

}  // namespace cavity::io

#include "cavity/io/arrays/npy.h"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/ranges.h>
#include "cavity/base/fail.h"
#include "cavity/io/plumbing/file_format.h"
#include "cavity/io/plumbing/plain_text.h"
#include "cavity/io/plumbing/tokenizer.h"

namespace cavity::io {

namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// IEEE 754's binary16, every value of which is a float.
struct Half {
    uint16_t bits;

    operator float() const {
        const uint32_t sign = (bits & 0x8000U) << 16, rest = (bits & 0x7FFFU) << 13;
        if ((bits & 0x7C00) == 0x7C00) return std::bit_cast<float>(sign | 0x7F800000 | rest);
        return std::bit_cast<float>(sign | rest) * 0x1p112F;  // The exponents' biases are 15 and 127.
    }
};

}  // namespace

NpyReader::NpyReader(Input& input) : input_(input) {
    read_header();
    double count = 1;
    for (const size_t length : shape_) count *= std::max<size_t>(length, 1);  // Empty arrays are checked too.
    if (count > 0x1p60) fail<LimitError>("{}: the .npy header claims {:.3g} numbers", input_.name(), count);
    for (const size_t length : shape_) size_ *= length;
}

std::string NpyReader::read_header_bytes(size_t count) {
    std::string bytes(count, '\0');
    if (input_.read(bytes) < count) fail("{}: the file ends inside its .npy header", input_.name());
    return bytes;
}

void NpyReader::read_header() {
    constexpr size_t kLongestHeader = size_t{1} << 20, kMostAxes = 64;
    if (read_header_bytes(kNpyMagic.size()) != kNpyMagic)
        fail("{}: this is not a .npy file, as numpy.save writes them", input_.name());
    const int version = static_cast<unsigned char>(read_header_bytes(2)[0]);
    if (version < 1 || version > 3)
        fail("{}: expected .npy version 1 to 3, but got {}", input_.name(), version);
    const std::string digits = read_header_bytes(version == 1 ? 2 : 4);
    size_t length = 0;
    for (size_t k = digits.size(); k-- > 0;) length = 256 * length + static_cast<unsigned char>(digits[k]);
    if (length > kLongestHeader) fail("{}: the .npy header claims {} bytes", input_.name(), length);

    const std::string header = read_header_bytes(length);
    Tokenizer in(header, input_.name(), {.punctuation = "{}()[", .separators = "'\":,"});
    in.expect("{");
    bool has_shape = false;
    while (!in.accept("}")) {
        if (in.accept("descr")) {
            if (in.at_punctuation())
                fail("{}: expected plain numbers, but the dtype has fields", input_.name());
            type_ = in.token("a dtype");
        } else if (in.accept("fortran_order")) {
            column_major_ = in.accept("True");
            if (!column_major_) in.expect("False");
        } else {
            in.expect("shape");
            in.expect("(");
            while (!in.accept(")")) shape_.push_back(in.integer("a length"));
            if (shape_.size() > kMostAxes)
                fail<LimitError>("{}: the array has {} axes; the limit is {}", input_.name(), shape_.size(),
                                 kMostAxes);
            has_shape = true;
        }
    }
    if (!has_shape) fail("{}: the .npy header gives no shape", input_.name());
}

template <typename Stored, typename T>
void NpyReader::read_as(std::span<T> values) {
    const auto read_stored = [&](std::span<Stored> stored) {
        char* const bytes = reinterpret_cast<char*>(stored.data());
        const size_t got = stored.empty() ? 0 : input_.read({bytes, stored.size_bytes()}) / sizeof(Stored);
        done_ += got;
        if (got < stored.size())
            fail("{}: expected {} numbers, but the file ends after {}", input_.name(), size_, done_);
        if (type_[0] != (std::endian::native == std::endian::little ? '>' : '<')) return;
        for (size_t k = 0; k < got; ++k)
            std::reverse(bytes + k * sizeof(Stored), bytes + (k + 1) * sizeof(Stored));
    };
    if constexpr (std::is_same_v<Stored, T>) {
        read_stored(values);
    } else {
        std::array<Stored, 8192> block;
        for (size_t start = 0; start < values.size(); start += block.size()) {
            const std::span stored(block.data(), std::min(block.size(), values.size() - start));
            read_stored(stored);
            std::ranges::copy(stored, values.begin() + start);
        }
    }
}

template <typename T>
void NpyReader::read(std::span<T> values) {
    const std::pair<std::string_view, void (NpyReader::*)(std::span<T>)> readers[] = {
        {"f8", &NpyReader::read_as<double, T>},   {"f4", &NpyReader::read_as<float, T>},
        {"b1", &NpyReader::read_as<uint8_t, T>},  {"i1", &NpyReader::read_as<int8_t, T>},
        {"u1", &NpyReader::read_as<uint8_t, T>},  {"i2", &NpyReader::read_as<int16_t, T>},
        {"u2", &NpyReader::read_as<uint16_t, T>}, {"i4", &NpyReader::read_as<int32_t, T>},
        {"u4", &NpyReader::read_as<uint32_t, T>}, {"i8", &NpyReader::read_as<int64_t, T>},
        {"u8", &NpyReader::read_as<uint64_t, T>}, {"f2", &NpyReader::read_as<Half, T>}};
    const auto reader = std::ranges::find(readers, kind(), [](const auto& entry) { return entry.first; });
    if (reader == std::end(readers))
        fail("{}: expected booleans, integers or floats of 16 to 64 bits, but the dtype is {}", input_.name(),
             quote_input(type_));
    (this->*reader->second)(values);
    if (char extra = 0; done_ == size_ && input_.read({&extra, 1}) > 0)
        fail("{}: the file goes on after its {} numbers; it must hold one array", input_.name(), size_);
}

template void NpyReader::read(std::span<uint8_t>);
template void NpyReader::read(std::span<float>);
template void NpyReader::read(std::span<double>);

bool is_npy(const std::string& path, Input& input) {
    const std::string_view start = input.peek(kNpyMagic.size());
    if (start == kNpyMagic) return true;
    refuse_binary_format(start, input.name());
    return format_of(path) == "npy";
}

void write_npy_header(Output& out, std::string_view kind, const std::vector<size_t>& shape) {
    std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                     std::endian::native == std::endian::little ? '<' : '>', kind,
                                     fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
    constexpr size_t kPreamble = 10, kAlignment = 64;
    const size_t length = ((kPreamble + header.size()) / kAlignment + 1) * kAlignment - kPreamble;
    header.resize(length - 1, ' ');
    out << kNpyMagic << '\1' << '\0' << static_cast<char>(length) << static_cast<char>(length >> 8) << header
        << '\n';
}

}  // namespace cavity::io

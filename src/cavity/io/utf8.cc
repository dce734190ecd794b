#include "cavity/io/utf8.h"

namespace cavity {

namespace {

/// The length of the well-formed sequence at the start, or 0 (the Unicode Standard, table 3-7).
size_t utf8_sequence_length(std::string_view bytes) {
    const auto byte = [&](size_t i) { return i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0; };
    const int lead = byte(0);
    if (lead < 0x80) return 1;
    if (lead < 0xC2 || lead > 0xF4) return 0;
    if (byte(1) < (lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80)) return 0;
    if (byte(1) > (lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF)) return 0;
    const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    for (size_t i = 2; i < length; ++i) {
        if ((byte(i) & 0xC0) != 0x80) return 0;
    }
    return length;
}

}  // namespace

std::string to_utf8(std::string_view bytes) {
    std::string text;
    for (size_t valid = 0;;) {
        if (valid == bytes.size()) return text.append(bytes);
        if (const size_t length = utf8_sequence_length(bytes.substr(valid))) {
            valid += length;
            continue;
        }
        const auto latin = static_cast<unsigned char>(bytes[valid]);
        text.append(bytes.substr(0, valid));
        text += {static_cast<char>(0xC0 | latin >> 6), static_cast<char>(0x80 | (latin & 0x3F))};
        bytes.remove_prefix(valid + 1);
        valid = 0;
    }
}

}  // namespace cavity

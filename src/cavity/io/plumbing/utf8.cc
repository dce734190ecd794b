#include "cavity/io/plumbing/utf8.h"

#include <iconv.h>

#include <array>
#include <cstdint>

#include "cavity/base/fail.h"

namespace cavity::io {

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

/// The characters of the bytes from 0x80 on. The five that have none become U+FFFD.
std::array<std::string, 128> windows_1252_characters() {
    iconv_t converter = iconv_open("UTF-8", "WINDOWS-1252");
    if (reinterpret_cast<intptr_t>(converter) == -1)
        fail("iconv cannot read Windows-1252 here; save the text as UTF-8");
    std::array<std::string, 128> characters;
    for (size_t i = 0; i < characters.size(); ++i) {
        char byte = static_cast<char>(0x80 + i);
        std::array<char, 4> utf8{};
        char *in = &byte, *out = utf8.data();
        size_t left = 1, room = utf8.size();
        iconv(converter, &in, &left, &out, &room);
        characters[i] = left == 0 ? std::string(utf8.data(), out) : "\uFFFD";
    }
    iconv_close(converter);
    return characters;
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
        static const std::array<std::string, 128> kCharacters = windows_1252_characters();
        text.append(bytes.substr(0, valid)).append(kCharacters[bytes[valid] & 0x7F]);
        bytes.remove_prefix(valid + 1);
        valid = 0;
    }
}

}  // namespace cavity::io

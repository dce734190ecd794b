#include "cavity/io/plumbing/plain_text.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/io/plumbing/utf8.h"

namespace cavity::io {

void refuse_binary_format(std::string_view start, const std::string& name) {
    // Each signature is long enough that packed bits are unlikely to start with it by chance.
    constexpr std::pair<std::string_view, std::string_view> kFormats[] = {
        {"\x93NUMPY", "a .npy array, which cannot be read here; save it as text, with numpy.savetxt"},
        {"PK\x03\x04\x14", "a zip archive, such as .npz or .xlsx; unpack it, or save the table as CSV"},
        {"PK\x03\x04\x2D", "a zip archive, such as .npz; save the array alone"},
        {"BZh91AY&SY", "compressed by bzip2; unpack it, since only gzip is read"},
        {"\xFD\x37zXZ", "compressed by xz; unpack it, since only gzip is read"},
        {"\x28\xB5\x2F\xFD", "compressed by zstd; unpack it, since only gzip is read"}};
    for (const auto& [signature, cause] : kFormats) {
        if (start.starts_with(signature)) fail("{}: this is {}", name, cause);
    }
}

std::string_view plain_text(std::string_view start, const std::string& name) {
    if (start.starts_with("\xEF\xBB\xBF")) return start.substr(3);
    refuse_binary_format(start, name);
    if (start.starts_with("\x1F\x8B"))
        fail("{}: this is still compressed by gzip; unpack it, or give the path of a file gzipped once",
             name);
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"))
        fail("{}: the text is UTF-16; save it as UTF-8", name);
    return start;
}

std::string_view take_line(std::string_view& text) {
    // Short strides, so that a text with one kind of line end is not searched whole for the other.
    constexpr size_t kStride = 512;
    size_t length = 0;
    for (size_t found = kStride; found == kStride; length += found) {
        const std::string_view stride = text.substr(length, kStride);
        const std::string_view before_feed = stride.substr(0, stride.find('\n'));
        found = std::min(before_feed.find('\r'), before_feed.size());
    }
    const std::string_view line = text.substr(0, length);
    text.remove_prefix(std::min(text.size(), length + 1 + text.substr(length).starts_with("\r\n")));
    return line;
}

std::string printable(std::string_view bytes) {
    std::string shown = to_utf8(bytes);
    std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, '?');
    return shown;
}

std::string quote_input(std::string_view bytes) {
    constexpr size_t kMostShown = 40;
    size_t length = std::min(bytes.size(), kMostShown);
    while (length < std::min(bytes.size(), kMostShown + 3) && (bytes[length] & 0xC0) == 0x80) ++length;
    const std::string shown = printable(bytes.substr(0, length));
    return "'" + shown + (length < bytes.size() ? "...'" : "'") +
           (shown.find("\u00a0") != std::string::npos ? ", which has a no-break space" : "");
}

}  // namespace cavity::io

#include "cli/shot_format.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/io/plumbing/file_format.h"

namespace cavity::cli {

std::optional<io::ShotFormat> shot_format_of(const std::string& path) {
    const std::string_view named = io::format_of(path);
    if (named == "npy") {
        fail(
            "{}: shots are b8, 01, dets, hits, r8 or ptb64, and .npy is only for LLRs; numpy.savetxt writes "
            "rows of bits as 01",
            path);
    }
    if (named == "csv") return io::ShotFormat::zero_one;
    if (std::ranges::count(names_of(io::ShotFormat{}), named) == 0) return std::nullopt;
    return parse_enum<io::ShotFormat>("the extension", named);
}

io::ShotFormat required_shot_format(const std::string& path) {
    if (const std::optional<io::ShotFormat> format = shot_format_of(path)) return *format;
    fail("give --in-format b8, 01, dets, hits, r8 or ptb64: the name '{}' does not tell", path);
}

}  // namespace cavity::cli

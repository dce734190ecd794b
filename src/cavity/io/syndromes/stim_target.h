#pragma once

#include <charconv>

#include "cavity/base/fail.h"
#include "cavity/io/plumbing/tokenizer.h"

namespace cavity::io {

/// Reads a token such as D12 or l0, whose index must be below `count`. `letter` is in upper case.
inline uint32_t read_stim_target(Tokenizer& in, char letter, std::string_view what, size_t count) {
    const std::string_view token = in.peek();
    if (token.size() < 2 || (token[0] | ' ') != (letter | ' ')) in.fail_expecting(what);
    uint64_t index = UINT64_MAX;
    const char* end = token.data() + token.size();
    if (std::from_chars(token.data() + 1, end, index).ptr != end) in.fail_expecting(what);
    if (index >= count) in.fail_expecting(fmt::format("an index below {} after {}", count, letter));
    in.seek(in.position() + token.size());
    return index;
}

}  // namespace cavity::io

#pragma once

#include "cavity/io/plumbing/tokenizer.h"

namespace cavity::io {

constexpr Syntax kDemSyntax = {.punctuation = "()[{},^", .line_comment = "#", .lines = true};

/// Takes the name of an instruction, and skips its [tag], in which '#' starts no comment.
inline bool accept_instruction(Tokenizer& in, std::string_view name) {
    if (!in.accept(name)) return false;
    if (in.peek() != "[") return true;
    const size_t length = in.remaining().find_first_of("]\r\n");
    if (length == std::string_view::npos || in.remaining()[length] != ']')
        in.fail_at(in.position(), "this tag is not closed on its line");
    in.seek(in.position() + length + 1);
    return true;
}

}  // namespace cavity::io

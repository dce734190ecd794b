#pragma once

#include "cavity/base/out_of_memory.h"
#include "cavity/io/plumbing/input.h"

namespace cavity::io {

/// Returns `parse(text, name)` for all that is left of an input.
auto parse_whole(Input& input, const auto& parse) {
    return read_within_memory(input.name(), [&] { return parse(input.read_all(), input.name()); });
}

auto parse_whole(const std::string& path, const auto& parse) {
    Input input(path);
    return parse_whole(input, parse);
}

}  // namespace cavity::io

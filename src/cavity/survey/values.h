#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace cavity::survey {

/// For each variable a truth value (0 or 1) or a colour, or `kUnset`.
using Values = std::vector<uint32_t>;
constexpr uint32_t kUnset = ~0U;

/// The values of a part of a problem, whose variable i is `variables[i]` in the whole.
inline void copy_to_whole(const Values& part, std::span<const uint32_t> variables, Values& whole) {
    for (size_t i = 0; i < part.size(); ++i) whole[variables[i]] = part[i];
}

}  // namespace cavity::survey

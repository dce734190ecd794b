#pragma once

#include <cstdint>
#include <span>
#include <vector>
#include "cavity/survey/solution.h"

namespace cavity::survey {

/// The values of a part of a problem, whose variable i is `variables[i]` in the whole.
inline void copy_to_whole(const Values& part, std::span<const uint32_t> variables, Values& whole) {
    for (size_t i = 0; i < part.size(); ++i) whole[variables[i]] = part[i];
}

}  // namespace cavity::survey

#pragma once

#include <array>

#include "cavity/base/lists.h"
#include "cavity/syndrome/polish.h"

namespace cavity::syndrome {

/// The other variables of a cycle through one variable. A short one ends in `kNone`.
struct CycleRest {
    static constexpr uint32_t kNone = ~uint32_t{0};
    std::array<uint32_t, 3> variables;
};

/// For each variable, the cycles of two or three variables through it. Cycles of four are listed too where
/// they are needed: if one of their variables lies on no shorter one. A cycle is listed for all of its
/// variables.
Lists<CycleRest> find_short_cycles(const SearchGraph& graph);

}  // namespace cavity::syndrome

#pragma once

#include <array>

namespace cavity {

/// How an iteration ended, from best to worst.
enum class Status {
    converged,
    unfinished,  ///< It met a limit, or stalled, before it converged.
    diverged,
};
constexpr auto names_of(Status) {
    return std::array{"converged", "unfinished", "diverged"};
}

}  // namespace cavity

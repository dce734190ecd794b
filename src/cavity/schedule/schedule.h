#pragma once

#include <array>

namespace cavity {

enum class Schedule {
    flooding,    ///< Every message at once.
    sequential,  ///< In a fixed order, each update seeing the ones before it.
    residual,    ///< One node at a time, the one whose inputs have changed most.
};
constexpr auto names_of(Schedule) {
    return std::array{"flooding", "sequential", "residual"};
}

}  // namespace cavity

#pragma once

#include <algorithm>
#include <array>

#include "cavity/parity/binary_matrix.h"

namespace cavity::matching {

/// The graph of one basis of a toric code under circuit noise, in which a check has 12 neighbours.
inline BinaryMatrix periodic_lattice(uint32_t side, uint32_t rounds) {
    constexpr std::array<std::array<uint32_t, 3>, 6> kSteps{
        {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {0, 1, 1}, {1, 1, 1}}};
    BinaryMatrix checks(side * side * rounds);
    for (uint32_t check = 0; check < side * side * rounds; ++check) {
        const uint32_t x = check % side, y = check / side % side, t = check / side / side;
        for (const auto [dx, dy, dt] : kSteps) {
            if (t + dt == rounds) continue;
            const uint32_t other = (x + dx) % side + side * ((y + dy) % side + side * (t + dt));
            checks.add_column(Support{std::min(check, other), std::max(check, other)});
        }
    }
    return checks;
}

}  // namespace cavity::matching

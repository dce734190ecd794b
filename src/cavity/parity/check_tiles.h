#pragma once

// A layout for sweeping only a few problems, which would leave most of a vector's lanes idle.
//
// The checks of one level share no variable, so a vector can hold `kLanes` lanes of many checks. A *tile* is
// `kChecks` checks of one level. Its i-th row has a *slot* for the i-th edge of each check. Beliefs are not
// written back to their cells during a sweep. Each slot keeps its variable's new belief, and the variable's
// next slot fetches it from there.
//
// Cells and slots are numbered together as *places*: first the cells, then a row of certain zeros that stand
// in for the edges that a check lacks, and then the slots.

#include <array>

#include "cavity/parity/tanner_graph.h"

namespace cavity::parity {

struct CheckTiles {
    static constexpr size_t kLanes = 4;
    static constexpr size_t kChecks = 16;
    /// Messages up to this size leave a missing edge more certain than any message can be.
    static constexpr float kMaxMessage = 63;

    struct Tile {
        uint32_t rows;
        /// A tile with fewer checks repeats its first, with no edges.
        std::array<uint32_t, kChecks> checks;
    };

    explicit CheckTiles(const TannerGraph& graph);

    size_t first_slot() const { return cell_count + kChecks; }
    size_t place_count() const { return first_slot() + sources.size(); }

    size_t cell_count;  ///< Rounded up to whole rows.
    std::vector<Tile> tiles;
    std::vector<uint32_t> sources;      ///< For each slot, the place from which it fetches its belief.
    std::vector<uint32_t> last_places;  ///< For each cell, the place that has its belief after a sweep.
    std::vector<int16_t> salts;         ///< Two copies for each cell, one for each pair of lanes.
};

}  // namespace cavity::parity

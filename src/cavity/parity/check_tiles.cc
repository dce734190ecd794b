#include "cavity/parity/check_tiles.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cavity/parity/sweep.h"

namespace cavity::parity {

CheckTiles::CheckTiles(const TannerGraph& graph)
    : cell_count((graph.variable_count() + kChecks - 1) / kChecks * kChecks),
      last_places(graph.variable_count()),
      salts(2 * cell_count) {
    std::iota(last_places.begin(), last_places.end(), 0);
    for (size_t cell = 0; cell < graph.variable_count(); ++cell)
        salts[2 * cell] = salts[2 * cell + 1] = MemoryStrengths::salt(graph.variable_in(cell));

    // Checks of like degree share a tile, so that few slots are empty.
    Support order(graph.check_count());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](uint32_t check) {
        return std::pair(graph.levels()[check], ~graph.variables_of(check).size());
    });
    for (size_t next = 0; next < order.size();) {
        const uint32_t first = order[next];
        Tile tile{static_cast<uint32_t>(graph.variables_of(first).size())};
        tile.checks.fill(first);
        const size_t start = sources.size();
        sources.resize(start + tile.rows * kChecks, cell_count);
        for (size_t k = 0;
             k < kChecks && next < order.size() && graph.levels()[order[next]] == graph.levels()[first];
             ++k) {
            tile.checks[k] = order[next++];
            size_t slot = start + k;
            for (const uint32_t v : graph.variables_of(tile.checks[k])) {
                sources[slot] = std::exchange(last_places[graph.cell_of(v)], first_slot() + slot);
                slot += kChecks;
            }
        }
        tiles.push_back(tile);
    }
}

}  // namespace cavity::parity

#pragma once

// The island algorithm (Binder, Murphy and Russell, 1997) on a junction tree. The tree is cut into connected
// islands, and only the messages that leave one are kept. Those within share one stretch of memory, and are
// computed again when the pass from the roots reaches their island. That costs at most one more upward pass.

#include "cavity/junction/clique_tree.h"

namespace cavity::junction {

struct TreeIslands {
    /// Cuts as little as saves `entries_to_save` message entries or, if that is too many, saves the most.
    TreeIslands(const CliqueTree& tree, double entries_to_save);

    /// The cliques of an island whose messages are not kept.
    std::span<const uint32_t> inner(size_t island) const {
        return cliques[island].first(cliques[island].size() - 1);
    }

    /// Children come before their parents, among the islands and within each. So an island's last clique is
    /// the one whose message is kept.
    Lists<uint32_t> cliques;
    double saved_entries = 0;
    double repeated_work = 0;  ///< As `contraction_work` counts.
};

}  // namespace cavity::junction

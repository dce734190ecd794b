#pragma once

// The island algorithm hands out, in forward order, messages that can only be
// computed backwards. It keeps a few as checkpoints and computes those between two checkpoints again:
//
//     steps 0..11, islands of 2, fanout 3    |. .|. .|. .|. .|. .|. .|
//     level 2 keeps the messages at                  4       8      12
//     level 1, within 0..4, at                   2        and then within 4..8 at 6, and so on
//
// Each level costs one more pass. One level needs O(√T) messages, and log₂ T levels need O(log T).

#include <cstddef>

#include "cavity/base/function_ref.h"

namespace cavity::exact {

/// What a pass over a chain holds in memory, in bytes.
struct IslandCosts {
    size_t fixed;
    size_t per_block_step;
    size_t per_island_step;
    size_t per_checkpoint;
    size_t best_block;  ///< The steps of a block that suits the cache.
};

struct IslandPlan {
    size_t block;   ///< Steps whose likelihoods are held at once.
    size_t island;  ///< Steps whose messages are held at once.
    size_t levels;  ///< 0 where the whole chain is one island.
    size_t fanout;

    size_t checkpoints() const { return 1 + levels * (fanout - 1); }
    double bytes(const IslandCosts& costs) const;
};

/// The fastest plan within `budget` bytes or, where there is none, the smallest.
IslandPlan plan_islands(size_t steps, const IslandCosts& costs, size_t budget);

/// Calls `visit(first, last, checkpoint)` on each island in order, the checkpoint holding the message at
/// `last`. `sweep(first, last, from, to)` must carry the message in checkpoint `from` back to `first`, into
/// `to`. Checkpoint 0 starts with the message at `steps`, which may be fewer than were planned for.
void visit_islands(const IslandPlan& plan, size_t steps,
                   FunctionRef<void(size_t, size_t, size_t, size_t)> sweep,
                   FunctionRef<void(size_t, size_t, size_t)> visit);

}  // namespace cavity::exact

#pragma once

// Reads assignments of the free variables back from collected messages, root first, on a tree that was not
// merged.

#include "cavity/base/philox.h"
#include "cavity/junction/propagation.h"

namespace cavity::junction {

/// A likeliest assignment of one case, after a maximum was collected. Ties go to the lower state.
void read_best(const CliqueTree& tree, Propagation& messages, size_t lane, std::span<State> assignment);

/// The same for marginal MAP. Only the states of the tree's maximised variables are written.
void read_maximised(const CliqueTree& tree, const Propagation& messages, size_t lane,
                    std::span<State> assignment);

/// Calls `found` on the `count` likeliest assignments, the best first, or on all that are possible if they
/// are fewer.
///
/// An assignment's loss against the best is the sum of what each variable loses by not taking its best state,
/// given the variables before it. So the rest are split by where they first leave one already found (Lawler,
/// 1972; Nilsson, 1998).
void list_best(const CliqueTree& tree, const Propagation& messages, size_t count, Budget& budget,
               FunctionRef<void(std::span<const State>)> found);

/// An exact draw from the posterior, after a sum was collected.
void draw_sample(const CliqueTree& tree, const Propagation& messages, size_t lane, RandomStream& random,
                 std::span<State> assignment);

}  // namespace cavity::junction

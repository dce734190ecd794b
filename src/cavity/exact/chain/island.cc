#include "cavity/exact/chain/island.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace cavity::exact {

namespace {

size_t island_fanout(size_t islands, size_t levels) {
    auto fanout = static_cast<size_t>(std::pow(islands, 1.0 / levels));
    while (std::pow(fanout, levels) < islands) ++fanout;
    return fanout;
}

/// A plan's time, in passes over the chain. Starting a block costs about as much as eight steps.
double island_time(const IslandPlan& plan) {
    return (plan.levels + 2) * (1 + 8.0 / plan.block);
}

struct IslandWalk {
    const IslandPlan& plan;
    FunctionRef<void(size_t, size_t, size_t, size_t)> sweep;
    FunctionRef<void(size_t, size_t, size_t)> visit;

    void descend(size_t first, size_t last, size_t checkpoint, size_t first_free) const {
        if (last - first <= plan.island) return visit(first, last, checkpoint);
        size_t length = plan.island;
        while (length * plan.fanout < last - first) length *= plan.fanout;
        const size_t pieces = (last - first + length - 1) / length;
        const auto start = [&](size_t piece) { return std::min(first + piece * length, last); };
        const auto at_end = [&](size_t piece) {
            return piece + 1 == pieces ? checkpoint : first_free + piece;
        };
        for (size_t piece = pieces - 1; piece > 0; --piece) {
            sweep(start(piece), start(piece + 1), at_end(piece), at_end(piece - 1));
        }
        for (size_t piece = 0; piece < pieces; ++piece) {
            descend(start(piece), start(piece + 1), at_end(piece), first_free + pieces - 1);
        }
    }
};

}  // namespace

double IslandPlan::bytes(const IslandCosts& costs) const {
    return costs.fixed + 1.0 * costs.per_block_step * block + 1.0 * costs.per_island_step * island +
           1.0 * costs.per_checkpoint * checkpoints();
}

IslandPlan plan_islands(size_t steps, const IslandCosts& costs, size_t budget) {
    steps = std::max<size_t>(steps, 1);
    IslandPlan best{std::min(steps, costs.best_block), steps, 0, 1};
    const auto fits = [&](const IslandPlan& plan) { return plan.bytes(costs) <= budget; };
    const auto consider = [&](const IslandPlan& plan) {
        const bool better = fits(best) ? fits(plan) && island_time(plan) < island_time(best)
                                       : plan.bytes(costs) < best.bytes(costs);
        if (better) best = plan;
    };
    for (size_t levels = 1; std::cmp_less_equal(levels, std::bit_width(steps)); ++levels) {
        if (fits(best) && levels + 2 >= island_time(best)) break;
        for (size_t block = costs.best_block; block > 0; block /= 2) {
            for (size_t island = block; island < steps; island *= 2) {
                consider({block, island, levels, island_fanout((steps + island - 1) / island, levels)});
            }
        }
    }
    return best;
}

void visit_islands(const IslandPlan& plan, size_t steps,
                   FunctionRef<void(size_t, size_t, size_t, size_t)> sweep,
                   FunctionRef<void(size_t, size_t, size_t)> visit) {
    if (steps > 0) IslandWalk{plan, sweep, visit}.descend(0, steps, 0, 1);
}

}  // namespace cavity::exact

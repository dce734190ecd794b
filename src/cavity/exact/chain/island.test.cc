#include "cavity/exact/chain/island.h"

#include "cavity/base/testing.test.h"

namespace cavity::exact {
namespace {

constexpr IslandCosts kUnitIslandCosts{
    .fixed = 0, .per_block_step = 0, .per_island_step = 1, .per_checkpoint = 1, .best_block = 64};

TEST(Island, MemoryIsTheRootOrTheLogarithmOfTheSteps) {
    EXPECT_EQ(plan_islands(1 << 20, kUnitIslandCosts, 2 << 20).levels, 0);
    EXPECT_EQ(plan_islands(1 << 20, kUnitIslandCosts, 2 << 10).levels, 1);
    EXPECT_EQ(plan_islands(1 << 20, kUnitIslandCosts, 1).bytes(kUnitIslandCosts), 22);
}

TEST(Island, VisitsEveryStepInOrderWithItsMessage) {
    for (const size_t budget : {1, 20, 70, 2000}) {
        const IslandPlan plan = plan_islands(1000, kUnitIslandCosts, budget);
        for (const size_t steps : {0, 1, 63, 64, 65, 999, 1000}) {
            std::vector<size_t> held(plan.checkpoints(),
                                     steps);  // The step that each checkpoint's message is for.
            size_t visited = 0;
            size_t swept = 0;
            const auto sweep = [&](size_t first, size_t last, size_t from, size_t to) {
                EXPECT_EQ(held.at(from), last);
                held.at(to) = first;
                swept += last - first;
            };
            visit_islands(plan, steps, sweep, [&](size_t first, size_t last, size_t checkpoint) {
                EXPECT_EQ(std::exchange(visited, last), first);
                EXPECT_EQ(std::exchange(held.at(checkpoint), first), last);
                EXPECT_LE(last - first, plan.island);
            });
            EXPECT_EQ(visited, steps);
            EXPECT_LE(swept, plan.levels * steps);
        }
    }
}

}  // namespace
}  // namespace cavity::exact

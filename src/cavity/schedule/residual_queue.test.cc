#include "cavity/schedule/residual_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

namespace cavity::schedule {
namespace {

void expect_highest_powers_first(size_t nodes, uint32_t used, int steps_per_pop) {
    std::mt19937 random(1);
    ResidualQueue queue(nodes);
    std::vector<float> priorities(used, 0);
    std::set<uint32_t> round;
    for (int step = 0; step < 4000; ++step) {
        const float highest = std::ranges::max(priorities);
        ASSERT_EQ(queue.empty(), highest == 0);
        if (highest == 0 || (step < 2000 && random() % steps_per_pop != 0)) {
            const uint32_t node = random() % used;
            const float priority = std::ldexp(1.0F + random() % 100, -20);
            queue.raise(node, priority);
            priorities[node] = std::max(priorities[node], priority);
            continue;
        }
        const bool has_rounds = nodes >= ResidualQueue::kNodesForRounds, starts_round = round.empty();
        for (uint32_t node = 0; starts_round && node < used; ++node) {
            if (std::ilogb(priorities[node]) == std::ilogb(highest)) round.insert(node);
        }
        const uint32_t node = queue.pop();
        ASSERT_TRUE(has_rounds ? node == *round.begin() : round.contains(node));
        priorities[node] = 0;
        round.erase(round.begin(), has_rounds ? std::next(round.begin()) : round.end());
    }
}

TEST(ResidualQueue, PopsTheHighestPowerOfTwo) {
    expect_highest_powers_first(50, 50, 2);
    expect_highest_powers_first(ResidualQueue::kNodesForRounds, 50, 2);
    expect_highest_powers_first(ResidualQueue::kNodesForRounds, 1500, 1000);
}

TEST(ResidualQueue, TakesAnyPriority) {
    ResidualQueue queue(3);
    queue.raise(0, 0);
    queue.raise(1, HUGE_VALF);
    queue.raise(2, -NAN);
    for (const uint32_t node : {2, 1, 0}) EXPECT_EQ(queue.pop(), node);
    EXPECT_TRUE(queue.empty());
}

}  // namespace
}  // namespace cavity::schedule

#include "cavity/schedule/residual_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace cavity {
namespace {

TEST(ResidualQueue, AlwaysPopsTheHighest) {
    std::mt19937 random(1);
    ResidualQueue queue(50);
    std::vector<float> priorities(50, 0);
    for (int step = 0; step < 5000; ++step) {
        const float highest = std::ranges::max(priorities);
        ASSERT_EQ(queue.empty(), highest == 0);
        if (highest > 0 && random() % 3 == 0) {
            ASSERT_EQ(std::exchange(priorities[queue.pop()], 0), highest);
        } else {
            const uint32_t node = random() % 50;
            queue.raise(node, priorities[node] += 1 + random() % 100);
        }
    }
}

}  // namespace
}  // namespace cavity

#include "cavity/base/budget.h"

#include <gtest/gtest.h>

namespace cavity {

TEST(Budget, CountsWorkAndSharesWhatIsLeft) {
    Budget whole(std::nullopt, 3);
    EXPECT_TRUE(whole.spend(Budget::kWorkPerSecond));
    Budget half(whole, 0.5);
    EXPECT_EQ(half.seconds_left(), 1);
    EXPECT_FALSE(half.spend(Budget::kWorkPerSecond));
    EXPECT_EQ(whole.seconds_left(), 1);
    EXPECT_FALSE(whole.timed() || whole.exhausted());
}

TEST(Budget, IgnoresWorkUnderATimeLimit) {
    Budget budget(1e6, 1);
    EXPECT_TRUE(budget.spend(1e18));
    EXPECT_TRUE(Budget(budget, 0.5).timed());
}

}  // namespace cavity

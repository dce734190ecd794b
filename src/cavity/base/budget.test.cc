#include "cavity/base/budget.h"

#include <gtest/gtest.h>

#include "cavity/base/error.h"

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

TEST(Budget, SpendsSmallStepsInBatches) {
    Budget budget(std::nullopt, 0.01);
    double work = 0;
    while (budget.tick(100)) work += 100;
    EXPECT_NEAR(work, 0.01 * Budget::kWorkPerSecond, 1e5);
    EXPECT_FALSE(budget.tick(0));
    budget.require(100, "a short search");
    EXPECT_THROW(budget.require(1e6, "a long search"), LimitError);
}

TEST(Budget, StopsStepsOnlyWhereAPartIsOfNoUse) {
    Budget approximate(0.0, 1);
    EXPECT_NO_THROW(approximate.advance());
    EXPECT_THROW(Budget::all_or_nothing({}, 0.0).advance(), LimitError);
    EXPECT_NO_THROW(Budget::all_or_nothing({}, std::nullopt, 0).advance(1e18));
}

TEST(Budget, IgnoresWorkUnderATimeLimit) {
    Budget budget(1e6, 1);
    EXPECT_TRUE(budget.spend(1e18));
    EXPECT_TRUE(Budget(budget, 0.5).timed());
}

}  // namespace cavity

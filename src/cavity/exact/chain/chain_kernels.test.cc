#include "cavity/exact/chain/chain_kernels.h"

#include <cmath>
#include <span>

#include "cavity/base/testing.test.h"

namespace cavity::exact {
namespace {

TEST(ChainKernels, ExponentialsAreWithinTwoUlpAndUnderflowIsNotZero) {
    constexpr size_t kRows = 9'999;
    std::vector<double> rows = {0, -HUGE_VAL, 0, -709, 0, -1e290};
    while (rows.size() < 2 * kRows)
        rows.insert(rows.end(), {0, -0.0353979 * static_cast<double>(rows.size())});
    on_every_target([&] {
        const ChainShape shape(2);
        std::vector<double> logs(4 * (kRows + 1)), weights = logs, shifts(kRows), scratch(4);
        ASSERT_TRUE(chain_kernels(shape).read_rows(shape, rows.data(), kRows, logs.data(), weights.data(),
                                                   shifts.data(), scratch.data()));
        EXPECT_THAT(std::span(weights).first(12), testing::ElementsAre(1, 0, 0, 0, 1, -1, 0, 0, 1, -1, 0, 0));
        for (size_t t = 3; t < kRows; ++t)
            ASSERT_NEAR(weights[4 * t + 1] / std::exp(rows[2 * t + 1]), 1, 0x1p-51) << rows[2 * t + 1];
    });
}

}  // namespace
}  // namespace cavity::exact

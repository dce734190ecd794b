#include "cavity/exact/chain_kernels.h"

#include <cmath>
#include <span>

#include "cavity/base/testing.test.h"

namespace cavity {
namespace {

TEST(ChainKernels, ExponentialsAreWithinTwoUlpAndUnderflowIsNotZero) {
    std::vector<double> logs = {0, -HUGE_VAL, -709, -1e290};
    while (logs.size() < 20'000) logs.push_back(-0.0353979 * static_cast<double>(logs.size()));
    on_every_target([&] {
        std::vector<double> weights(logs.size());
        chain_kernels(ChainShape(4)).exponentiate(logs.data(), logs.size(), weights.data());
        EXPECT_THAT(std::span(weights).first(4), testing::ElementsAre(1, 0, -1, -1));
        for (size_t i = 4; i < logs.size(); ++i)
            ASSERT_NEAR(weights[i] / std::exp(logs[i]), 1, 0x1p-51) << logs[i];
    });
}

}  // namespace
}  // namespace cavity

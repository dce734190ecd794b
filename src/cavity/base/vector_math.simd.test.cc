#include "cavity/base/testing.test.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/base/vector_math.simd.test.cc"
#include <hwy/foreach_target.h>

#include "cavity/base/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {

/// e^x, ln |x| and ln(e^x + e^-1).
std::array<double, 3> evaluate(double x) {
    const hn::ScalableTag<double> d;
    const auto v = hn::Set(d, x);
    return {hn::GetLane(vector_exp(d, v)), hn::GetLane(vector_log(d, hn::Abs(v))),
            hn::GetLane(log_add_exp(d, v, hn::Set(d, -1)))};
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity {

HWY_EXPORT(evaluate);

TEST(VectorMath, KeepsItsErrorBoundsAndHardZeros) {
    on_every_target([] {
        const auto at = [](double x) { return HWY_DYNAMIC_DISPATCH(evaluate)(x); };
        for (int step = -1000; step < 1000; ++step) {
            const double x = 0.7 * step + 0.01;
            EXPECT_DOUBLE_EQ(at(x)[0], std::exp(x));
            EXPECT_DOUBLE_EQ(at(x)[1], std::log(std::abs(x)));
            EXPECT_NEAR(at(x)[2], std::log(std::exp(x) + std::exp(-1)), 1e-15 * (1 + std::abs(x)));
        }
        EXPECT_EQ(at(-HUGE_VAL)[0], 0);
        EXPECT_EQ(at(0)[1], -HUGE_VAL);
        EXPECT_EQ(at(-HUGE_VAL)[2], -1);
    });
}

}  // namespace cavity
#endif

#include <cmath>

#include "cavity/base/testing.test.h"
#include "cavity/codes/analysis/predict.h"
#include "cavity/codes/code_name.h"
#include "cavity/codes/ldpc/standards.h"
#include "cavity/io/code_file.h"

namespace cavity::codes {
namespace {

double curve_at(std::span<const ExitPoint> curve, double a_priori) {
    size_t i = 1;
    while (i + 1 < curve.size() && curve[i].a_priori < a_priori) ++i;
    const auto [x0, y0] = curve[i - 1];
    return y0 + (curve[i].extrinsic - y0) * (a_priori - x0) / (curve[i].a_priori - x0);
}

void expect_first_steps_on_curves(const ExitChart& chart, size_t steps, double tolerance) {
    ASSERT_GE(chart.trajectory.steps.size(), steps);
    for (size_t step = 0; step < steps; ++step) {
        const auto [a_priori, extrinsic] = chart.trajectory.steps[step];
        EXPECT_NEAR(extrinsic, curve_at(chart.curves[step % 2], a_priori), tolerance) << step;
    }
}

TEST(ExitChart, HasClosedFormsOnErasures) {
    const ExitChart chart = exit_chart(DegreeDistributions{{{3, 1}}, {{6, 1}}},
                                       {.channel = ChannelKind::bec, .p = 0.45, .max_iter = 15});
    for (const auto [in, out] : chart.curves[0]) EXPECT_NEAR(out, 1 - 0.45 * std::pow(1 - in, 2), 1e-12);
    for (const auto [in, out] : chart.curves[1]) EXPECT_NEAR(out, std::pow(in, 5), 1e-12);
    ASSERT_TRUE(chart.stall);
    EXPECT_NEAR(chart.stall->a_priori, std::pow(chart.stall->extrinsic, 5), 1e-4);
    EXPECT_NEAR(chart.trajectory.steps.back().extrinsic, chart.stall->a_priori, 0.015);
    expect_first_steps_on_curves(chart, 30, 0.005);
}

TEST(ExitChart, OpensAtTheThreshold) {
    CodeName name("regular:3,6,n=8000");
    const auto code = constructed_code(name);
    EXPECT_TRUE(exit_chart(code, {.ebn0 = 1.09, .points = 2, .max_iter = 1}).stall);
    EXPECT_FALSE(exit_chart(code, {.ebn0 = 1.11, .points = 2, .max_iter = 1}).stall);
    const ExitChart chart = exit_chart(code, {.ebn0 = 2});
    expect_first_steps_on_curves(chart, 10, 0.02);
    EXPECT_GT(chart.trajectory.steps.back().extrinsic, 0.99);
}

TEST(ExitChart, IsClosedBeyondTheStabilityBound) {
    const auto degrees = DegreeDistributions::parse("2:.38354,3:.04237,4:.57409", "5:.24123,6:.75877");
    EXPECT_TRUE(
        exit_chart(degrees, {.ebn0 = 0.80, .points = 2, .max_iter = 1}).stall);  // The bound is 0.804.
}

TEST(ExitChart, FollowsPuncturedCodes) {
    CodeName name("nr:k=2816,n=4224");
    const auto code = nr_code(name);
    const ExitChart open = exit_chart(code, {.channel = ChannelKind::bec, .p = 0.25, .points = 101});
    EXPECT_FALSE(open.stall);
    expect_first_steps_on_curves(open, 10, 0.015);
    EXPECT_TRUE(exit_chart(code, {.channel = ChannelKind::bec, .p = 0.32, .max_iter = 1}).stall);
}

TEST(ExitChart, OfTheTurboCode) {
    const auto code = load_code("lte:k=2048");
    const ExitChart open = exit_chart(code, {.ebn0 = 0.8, .points = 6});
    EXPECT_FALSE(open.stall);
    expect_first_steps_on_curves(open, 4, 0.025);
    EXPECT_GT(open.trajectory.steps.back().extrinsic, 0.999);
    const ExitChart closed = exit_chart(code, {.ebn0 = -0.8, .points = 2, .max_iter = 5});
    ASSERT_TRUE(closed.stall);
    EXPECT_NEAR(closed.trajectory.steps.back().extrinsic, closed.stall->extrinsic, 0.02);
}

TEST(ExitChart, RefusesTheWrongLevel) {
    const DegreeDistributions degrees{{{3, 1}}, {{6, 1}}};
    EXPECT_REFUSED(exit_chart(degrees, {}), "needs its noise as ebn0");
    EXPECT_REFUSED(exit_chart(degrees, {.channel = ChannelKind::bsc, .ebn0 = 1}), "needs its noise as p");
    EXPECT_REFUSED(exit_chart(degrees, {.ebn0 = 1, .points = 1}), "points must be");
}

}  // namespace
}  // namespace cavity::codes

#include "cavity/glm/narrow_sweeper.h"

#include "cavity/base/testing.test.h"
#include "cavity/glm/iteration.h"

namespace cavity::glm {
namespace {

/// Sends the products straight back, and holds the narrow sums to a share of their last step.
void expect_plain_sums(NarrowSweeper& sweeper, const DenseView& view, bool squares, const FieldArrays& in,
                       FieldArrays& last) {
    FieldArrays middle(view.rows), out(view.columns), expected(view.columns);
    sweeper.sweep(in.at(), middle.at(), [](size_t, size_t) {}, out.at());
    view.sweep<double>({.squares = squares}, in.at(), middle.at(), [](size_t, size_t) {}, expected.at());
    for (size_t k = 0; k < (squares ? 3 : 1); ++k) {
        EXPECT_LE(distance(out.at()[k], expected.at()[k], view.columns),
                  0.03 * distance(last.at()[k], expected.at()[k], view.columns));
    }
    last = expected;
}

TEST(NarrowSweeper, RoundingStaysBelowTheStepOnEveryTarget) {
    constexpr size_t kRows = 70, kColumns = 83;
    std::vector<double> doubles(kRows * kColumns);
    draw_gaussians(1, 0, doubles);
    const std::vector<float> floats(doubles.begin(), doubles.end());
    on_every_target([&] {
        for (const DenseView& view :
             {DenseView(doubles.data(), kRows, kColumns), DenseView(floats.data(), kRows, kColumns),
              DenseView(floats.data(), kRows, kColumns, false)}) {
            for (const bool squares : {false, true}) {
                NarrowSweeper sweeper(view, {.squares = squares}, true);
                FieldArrays in(kColumns), last(kColumns);
                for (size_t t = 0; t < 36; ++t) {  // The steps fall to 1e-11.
                    draw_gaussians(2, t, in.mean);
                    for (size_t i = 0; i < kColumns; ++i)
                        in.between[i] = in.within[i] = in.mean[i] =
                            1e60 * (5 + std::ldexp(in.mean[i], -static_cast<int>(t)));
                    expect_plain_sums(sweeper, view, squares, in, last);
                }
            }
        }
    });
}

TEST(NarrowSweeper, TakesAllColumnsAgainOnceAnotherMoves) {
    constexpr size_t kSide = 64;
    std::vector<double> entries(kSide * kSide);
    draw_gaussians(3, 0, entries);
    const DenseView view(entries.data(), kSide, kSide);
    NarrowSweeper sweeper(view, {}, true);
    FieldArrays in(kSide), last(kSide), middle(kSide), out(kSide);
    in.mean[5] = 1;
    expect_plain_sums(sweeper, view, false, in, last);
    sweeper.keep_only({5, 9});
    in.mean[5] = 2;
    sweeper.sweep(in.at(), middle.at(), [](size_t, size_t) {}, out.at());
    EXPECT_TRUE(sweeper.left_columns_out());
    EXPECT_NEAR(out.mean[9], 2 * last.mean[9], 1e-4);
    EXPECT_EQ(out.mean[10], last.mean[10]);
    in.mean[10] = 1;
    expect_plain_sums(sweeper, view, false, in, last);
    EXPECT_FALSE(sweeper.left_columns_out());
}

}  // namespace
}  // namespace cavity::glm

#include "cavity/codes/llr_range.h"

#include <cfloat>
#include <cmath>

#include "cavity/base/testing.test.h"

namespace cavity::codes {
namespace {

/// 99 LLRs of sizes 1 to 7 times `scale`, with an erasure and a bit that is marked as known.
std::vector<float> frame_at(float scale, float known) {
    std::vector<float> llrs(99);
    for (int i = 0; i < 99; ++i) llrs[i] = scale * static_cast<float>((1 + i % 7) * (i % 2 == 0 ? 1 : -1));
    llrs[10] = 0;
    llrs[98] = known;
    return llrs;
}

TEST(LlrRange, LeavesOrdinaryFramesAlone) {
    on_every_target([] {
        for (const float known : {0.0F, 1e30F, -FLT_MAX, INFINITY}) {
            for (const float scale : {0.0F, 1e-9F, 1.0F, 1e5F}) {
                if (scale == 0 && std::isfinite(known) && known != 0) continue;  // Its one size is its scale.
                EXPECT_EQ(gain_into_range(frame_at(scale, known)), 1) << scale << ' ' << known;
            }
        }
    });
}

TEST(LlrRange, BringsBothEndsOfTheFloatsIntoRange) {
    on_every_target([] {
        EXPECT_THAT(finite_sizes(frame_at(2, -INFINITY)), testing::FieldsAre(2, 14));
        EXPECT_THAT(finite_sizes(frame_at(0, INFINITY)), testing::FieldsAre(0, 0));
        EXPECT_EQ(gain_into_range(frame_at(0x1p125F, INFINITY)), 0x1p-105);
        EXPECT_EQ(gain_into_range(frame_at(0x1p-149F, INFINITY)), 0x1p107);
    });
}

TEST(LlrRange, OneOrdinaryLlrKeepsItsSizeAmongEnormousOnes) {
    on_every_target([] { EXPECT_EQ(gain_into_range(frame_at(1e30F, 3)), 1); });
}

TEST(LlrRange, NarrowsDoublesOfAnySize) {
    on_every_target([] {
        const std::vector<float> plain = frame_at(1, INFINITY);
        for (const auto& [scale, narrowed_scale] :
             {std::pair{1.0, 1.0F}, {0x1p1000, 0x1p20F}, {0x1p-1070, 0x1p-102F}}) {
            std::vector<double> wide(plain.begin(), plain.end());
            for (double& llr : wide) llr *= scale;
            wide[98] = scale == 1 ? DBL_MAX : INFINITY;
            std::vector<float> narrowed(wide.size());
            EXPECT_EQ(narrow_llrs(wide, narrowed) * scale, narrowed_scale);
            EXPECT_EQ(narrowed, frame_at(narrowed_scale, narrowed[98]));
            EXPECT_GT(narrowed[98], 1e36);
        }
    });
}

}  // namespace
}  // namespace cavity::codes

#include "cavity/codes/frames.test.h"
#include "cavity/io/code_file.h"

namespace cavity::codes {
namespace {

/// A code with its float decoder.
struct IterativeCase {
    const char* name;
    DecodingMethod exact;
};
constexpr IterativeCase kIterativeCases[] = {{"nr:k=200,n=400", DecodingMethod::sum_product},
                                             {"lte:k=128", DecodingMethod::log_map}};

/// Frames that each meet four fades.
NoisyFrames faded_frames(const Code& code, size_t count, double ebn0_db, float scale = 1) {
    NoisyFrames frames(code, count, ebn0_db, ChannelKind::block_fading, 4 * count);
    for (float& llr : frames.llrs) llr *= scale;
    return frames;
}

TEST(Attempts, BlockFadingLeavesNoFloorAtAnyScale) {
    for (const auto& [name, exact] : kIterativeCases) {
        const auto code = load_code(name);
        for (const double ebn0_db : {25, 60}) {
            const NoisyFrames frames = faded_frames(*code, 400, ebn0_db);
            const size_t errors = frames.errors(frames.decode(*code, {.method = exact}));
            EXPECT_LE(frames.errors(frames.decode(*code)), errors + 1) << name;
            for (const float scale : {1e-20F, 1e20F})
                EXPECT_LE(frames.errors(faded_frames(*code, 400, ebn0_db, scale).decode(*code)), errors + 2)
                    << name;
        }
    }
}

TEST(Attempts, FloatsBelieveWeakLlrsAmongEnormousOnes) {
    for (const auto& [name, exact] : kIterativeCases) {
        const auto code = load_code(name);
        NoisyFrames frames(*code, 20, 4);
        for (size_t i = 0; i < frames.llrs.size(); ++i) {
            if (i % code->n() * 3 < 2 * code->n())
                frames.llrs[i] = (frames.words[i] != 0 ? -1e25F : 1e25F) * static_cast<float>(1 + i % 9);
        }
        EXPECT_EQ(frames.errors(frames.decode(*code, {.method = exact})), 0) << name;
        EXPECT_EQ(frames.errors(frames.decode(*code)), 0) << name;
    }
}

TEST(Attempts, AHopelessFrameKeepsItsSoftOutputAtFaceValue) {
    for (const auto& [name, exact] : kIterativeCases) {
        const auto code = load_code(name);
        const NoisyFrames frames(*code, 4, -4);
        const DecodedBatch decoded = frames.decode(*code);
        EXPECT_THAT(decoded.valid, testing::Each(0));
        EXPECT_THAT(decoded.llrs, testing::Pointwise(testing::FloatNear(0.75F),
                                                     frames.decode(*code, {.method = exact}).llrs));
    }
}

TEST(Attempts, ACodewordThatClippingFavouredIsNotKept) {
    // At face value these LLRs are hard decisions, which a weak code often corrects to the wrong word.
    const auto code = load_code("nr:k=100,n=125");
    NoisyFrames frames(*code, 3000, 6);
    const size_t errors = frames.errors(frames.decode(*code));
    for (float& llr : frames.llrs) llr *= 64;
    EXPECT_LE(frames.errors(frames.decode(*code)), errors + 3);
}

TEST(Attempts, ResultsDependOnNeitherBatchNorTarget) {
    for (const char* name : {"nr:k=200,n=400", "regular:3,6,n=200"}) {
        const auto code = load_code(name);
        NoisyFrames frames = faded_frames(*code, 90, 7);
        for (size_t i = 0; i < frames.llrs.size(); ++i)
            frames.llrs[i] *= std::array{1.0F, 16.0F, 0.1F}[i / code->n() % 3];
        const DecodingOptions options = {.max_iter = 12, .precision = LlrType::int8};
        const DecodedBatch alone = frames.decode(*code, options, 1);
        on_every_target([&] {
            const DecodedBatch together = frames.decode(*code, options);
            EXPECT_EQ(together.llrs, alone.llrs);
            EXPECT_EQ(together.valid, alone.valid);
            EXPECT_EQ(together.iterations, alone.iterations);
        });
    }
}

}  // namespace
}  // namespace cavity::codes

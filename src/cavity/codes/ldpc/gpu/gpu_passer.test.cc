#include "cavity/codes/frames.test.h"
#include "cavity/codes/ldpc/examples.test.h"
#include "cavity/codes/ldpc/standards.h"
#include "cavity/cuda/gpu.test.h"

namespace cavity::codes {
namespace {

using cuda::OnGpu;

void expect_same_frames(const Code& code, std::span<const float> llrs, const DecodingOptions& options) {
    const DecodedBatch expected = decode_frames(code, llrs, options),
                       found = decode_frames(code, llrs, cuda::on_gpu(options));
    EXPECT_EQ(found.iterations, expected.iterations);
    EXPECT_TRUE(found.valid == expected.valid && found.bits == expected.bits && found.llrs == expected.llrs);
}

TEST_F(OnGpu, Int8FramesAreThoseOfTheProcessor) {
    const std::vector<DecodingOptions> choices = {{.max_iter = 18},
                                                  {.max_iter = 5, .early_stop = false},
                                                  {.schedule = SweepSchedule::flooding, .max_iter = 12},
                                                  {.method = DecodingMethod::min_sum, .max_iter = 12},
                                                  {.method = DecodingMethod::min_sum,
                                                   .schedule = SweepSchedule::flooding,
                                                   .max_iter = 9,
                                                   .scaling = 0.8}};
    for (const LdpcCode& code :
         {regular_ldpc(300), small_accumulator_code(), LdpcCode(wifi_definition(648, "5/6")),
          LdpcCode(nr_definition({.k = 500, .n = 1000, .bg = 1})),
          LdpcCode(nr_definition({.k = 100, .n = 900}))}) {
        SCOPED_TRACE(code.n());
        // Frames of wrong scales take every attempt that the decoder has.
        NoisyFrames frames(code, 12, code.k() > code.n() * 0.7 ? 3.5 : 1.5);
        for (size_t i = 0; i < frames.llrs.size(); ++i)
            frames.llrs[i] *= std::array{1.0F, 1.0F, 0.2F, 9.0F}[i / code.n() % 4];
        for (const DecodingOptions& options : choices) expect_same_frames(code, frames.llrs, options);
        expect_same_frames(code, std::span(frames.llrs).first(code.n()), {});
    }
}

TEST_F(OnGpu, FramesRunBeyondSharedMemory) {
    for (const LdpcCode& code :
         {LdpcCode(nr_definition({.k = 8448, .n = 25344})), LdpcCode(dvbs2_definition(64800, "1/2"))})
        expect_same_frames(code, NoisyFrames(code, 3, 1.5).llrs, {.max_iter = 9});
}

TEST_F(OnGpu, AMillionFramesAreThoseOfTheProcessor) {
    const auto code = std::make_shared<LdpcCode>(regular_ldpc(128));
    for (const size_t count : {1000, 1'000'000}) {
        const NoisyFrames frames(*code, count, 3);
        const DecodedBatch expected = CodeDecoder(code).decode(frames.llrs, false, 0);
        const DecodedBatch found = CodeDecoder(code, {.device = Device::cuda}).decode(frames.llrs, false, 0);
        EXPECT_TRUE(found.bits == expected.bits && found.iterations == expected.iterations);
    }
}

TEST_F(OnGpu, FloatFramesAgreeWithTheProcessorToRounding) {
    for (const LdpcCode& code : {small_accumulator_code(), LdpcCode(nr_definition({.k = 40, .n = 100}))}) {
        for (const double level : {0, 17}) {
            const NoisyFrames frames(code, 5, level);
            for (const DecodingMethod method : {DecodingMethod::sum_product, DecodingMethod::min_sum}) {
                for (const SweepSchedule schedule : {SweepSchedule::layered, SweepSchedule::flooding}) {
                    const DecodingOptions options{.method = method,
                                                  .schedule = schedule,
                                                  .max_iter = 3,
                                                  .early_stop = false,
                                                  .precision = LlrType::float32};
                    const DecodedBatch expected = frames.decode(code, options),
                                       found = frames.decode(code, cuda::on_gpu(options));
                    for (size_t i = 0; i < found.llrs.size(); ++i)
                        ASSERT_NEAR(found.llrs[i], expected.llrs[i], 1e-3 * (1 + std::abs(expected.llrs[i])));
                }
            }
        }
    }
}

}  // namespace
}  // namespace cavity::codes

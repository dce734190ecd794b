#include <cmath>

#include "cavity/codes/frames.test.h"
#include "cavity/codes/ldpc/examples.test.h"
#include "cavity/codes/ldpc/ldpc_code.h"
#include "cavity/codes/ldpc/standards.h"

namespace cavity::codes {
namespace {

using enum DecodingMethod;
using enum SweepSchedule;

/// The textbook's equations, in double.
std::vector<double> reference_posteriors(const LdpcCode& code, std::span<const float> llrs,
                                         const DecodingOptions& options) {
    const BinaryMatrix by_row = code.checks().transposed();
    std::vector<double> beliefs(code.checks().column_count(), 0), messages(by_row.entry_count(), 0);
    for (size_t i = 0; i < code.n(); ++i) beliefs[code.sent()[i]] += llrs[i];
    for (const uint32_t column : code.known()) beliefs[column] = 1e9;
    for (uint32_t iteration = 0; iteration < *options.max_iter; ++iteration) {
        const std::vector<double> previous = beliefs;
        for (size_t row = 0; row < by_row.column_count(); ++row) {
            const auto columns = by_row.column(row);
            double* mu = &messages[by_row.starts()[row]];
            std::vector<double> q;
            for (const uint32_t column : columns)
                q.push_back((options.schedule == flooding ? previous : beliefs)[column] - mu[q.size()]);
            for (size_t i = 0; i < q.size(); ++i) {
                double size = 1e9, sign = 1;
                for (size_t j = 0; j < q.size(); ++j) {
                    if (j == i) continue;
                    const double a = size, b = std::abs(q[j]);
                    sign *= q[j] < 0 ? -1 : 1;
                    size = std::min(a, b);
                    if (options.method == sum_product)
                        size += std::log1p(std::exp(-a - b)) - std::log1p(std::exp(-std::abs(a - b)));
                }
                const double r =
                    sign * std::max(0.0, size * options.scaling.value_or(1) - options.offset.value_or(0));
                beliefs[columns[i]] += r - std::exchange(mu[i], r);
            }
        }
    }
    std::vector<double> posteriors;
    for (const uint32_t column : code.information()) posteriors.push_back(beliefs[column]);
    return posteriors;
}

void expect_textbook_posteriors(const LdpcCode& code, SweepSchedule schedule, float llr_scale = 1) {
    NoisyFrames frames(code, 1, 1.0);
    for (float& llr : frames.llrs) llr *= llr_scale;
    for (DecodingOptions options :
         {DecodingOptions{.method = sum_product}, {.method = min_sum, .scaling = 0.8, .offset = 0.1}}) {
        options.schedule = schedule;
        options.max_iter = 3;
        options.early_stop = false;
        options.precision = LlrType::float32;
        const std::vector<double> expected = reference_posteriors(code, frames.llrs, options);
        on_every_target([&] {
            const DecodedBatch result = frames.decode(code, options);
            for (size_t i = 0; i < code.k(); ++i) ASSERT_NEAR(result.llrs[i], expected[i], 1e-4 * llr_scale);
        });
    }
}

TEST(LdpcDecoder, FloatFollowsTheTextbook) {
    for (const SweepSchedule schedule : {flooding, layered}) {
        expect_textbook_posteriors(regular_ldpc(60), schedule);
        expect_textbook_posteriors(regular_ldpc(60), schedule, 100);
        expect_textbook_posteriors(LdpcCode(nr_definition({.k = 100, .n = 1000})), schedule);
        expect_textbook_posteriors(LdpcCode(nr_definition({.k = 400, .n = 520, .rv = {0, 2}, .qm = 4})),
                                   schedule);
    }
}

TEST(LdpcDecoder, HandlesOverlappingCirculantsAndAHole) {
    const LdpcCode code = small_accumulator_code();
    ASSERT_EQ(code.circulant_size(), 70);
    expect_textbook_posteriors(code, flooding);
    const NoisyFrames frames(code, 6, 5.0);
    on_every_target([&] {
        for (const DecodingMethod method : {automatic, sum_product}) {
            const DecodedBatch result = frames.decode(code, {.method = method});
            EXPECT_EQ(frames.errors(result), 0);
            EXPECT_THAT(result.valid, testing::Each(1));
        }
    });
}

TEST(LdpcDecoder, ResultsDependOnNeitherBatchNorVectorWidth) {
    for (const LdpcCode& code : {regular_ldpc(48), LdpcCode(nr_definition({.k = 30, .n = 60}))}) {
        const NoisyFrames frames(code, 70, 2.0);
        for (DecodingOptions options :
             {DecodingOptions{.precision = LlrType::int8},
              {.method = min_sum, .schedule = flooding, .scaling = 0.75, .precision = LlrType::int8},
              {.method = min_sum, .precision = LlrType::float32}}) {
            options.max_iter = 9;
            const DecodedBatch alone = frames.decode(code, options, 1);
            EXPECT_THAT(alone.valid, testing::AllOf(testing::Contains(0), testing::Contains(1)));
            on_every_target([&] {
                const DecodedBatch together = frames.decode(code, options);
                EXPECT_EQ(together.llrs, alone.llrs);
                EXPECT_EQ(together.bits, alone.bits);
                EXPECT_EQ(together.valid, alone.valid);
                EXPECT_EQ(together.iterations, alone.iterations);
            });
        }
    }
}

TEST(LdpcDecoder, MinStarIsCloseToSumProductOnOneCheck) {
    for (const uint32_t degree : {2, 3, 4, 5, 6}) {
        BinaryMatrix check(1);
        for (uint32_t j = 0; j < degree; ++j) check.add_column(Support{0});
        const LdpcCode code({check});
        NoisyFrames frames(code, 1, 0.0);
        for (uint32_t j = 0; j < degree; ++j) frames.llrs[j] = (j % 2 == 0 ? 1 : -1) * (2 + 0.5F * j);
        const DecodedBatch exact = frames.decode(code, {.method = sum_product, .max_iter = 1});
        on_every_target([&] {
            EXPECT_THAT(frames.decode(code, {.max_iter = 1, .precision = LlrType::int8}).llrs,
                        testing::Pointwise(testing::FloatNear(0.25F), exact.llrs));
        });
    }
}

TEST(LdpcDecoder, ScaleOfLlrsDoesNoHarm) {
    const LdpcCode code(wifi_definition(648, "1/2"));
    const NoisyFrames frames(code, 30, 2.2);
    for (int octave = -112; octave <= 120; octave += 4) {
        const float scale = std::ldexp(1.0F, octave);
        NoisyFrames scaled = frames;
        for (float& llr : scaled.llrs) llr *= scale;
        for (const DecodingMethod method : {automatic, min_sum}) {
            EXPECT_LE(scaled.errors(scaled.decode(code, {.method = method})), 1) << scale;
        }
    }
}

TEST(LdpcDecoder, ShortFramesOfFaintLlrsGetASecondTry) {
    const LdpcCode code(nr_definition({.k = 40, .n = 120}));
    const NoisyFrames frames(code, 200, 5);
    for (const float scale : {0.25F, 0.18F, 0.1F, 0.03F, 1e-30F}) {
        NoisyFrames scaled = frames;
        for (float& llr : scaled.llrs) llr *= scale;
        const DecodedBatch decoded = scaled.decode(code);
        EXPECT_LE(scaled.errors(decoded), 1) << scale;
        EXPECT_EQ(scaled.decode(code, {}, 1).llrs, decoded.llrs);
    }
}

TEST(LdpcDecoder, EnormousLlrsDecodeAsMinSum) {
    const LdpcCode code(nr_definition({.k = 40, .n = 400}));  // Tiny, and with repetition.
    NoisyFrames frames(code, 40, 2.0);
    const DecodedBatch expected =
        frames.decode(code, {.method = min_sum, .scaling = 1, .precision = LlrType::float32});
    for (float& llr : frames.llrs) llr *= 0x1p100F;
    for (const DecodingMethod method : {automatic, sum_product})
        EXPECT_EQ(frames.decode(code, {.method = method}).bits, expected.bits);
}

TEST(LdpcDecoder, TakesErasedAndCertainBits) {
    const LdpcCode code(nr_definition({.k = 100, .n = 1000}));
    for (const float certain : {INFINITY, 1e30F, 1000.0F}) {
        NoisyFrames frames(code, 4, 3.0);
        for (size_t i = 0; i < frames.llrs.size(); ++i) {
            if (i % 7 == 0) frames.llrs[i] = 0;
            if (i % 7 > 4) frames.llrs[i] = frames.words[i] != 0 ? -certain : certain;
        }
        for (const DecodingMethod method : {automatic, sum_product, min_sum}) {
            const DecodedBatch result =
                frames.decode(code, {.method = method, .max_iter = 12, .early_stop = false});
            EXPECT_EQ(frames.errors(result), 0);
            EXPECT_THAT(result.valid, testing::Each(1));
            EXPECT_THAT(result.llrs, testing::Each(testing::Not(testing::IsNan())));
        }
    }
}

TEST(LdpcDecoder, KnowingNothingIsNotTheAllZeroWord) {
    const LdpcCode code = regular_ldpc(130);
    NoisyFrames frames(code, 2, 0.0);
    for (size_t i = 0; i < frames.llrs.size(); ++i) frames.llrs[i] = i >= 130 && i % 5 == 0 ? INFINITY : 0;
    for (const DecodingMethod method : {automatic, sum_product, min_sum}) {
        EXPECT_THAT(frames.decode(code, {.method = method}).valid, testing::Each(0));
    }
}

TEST(LdpcDecoder, ACheckOfDegreeOneFixesItsBit) {
    // x0 + x1 + x2 = 0 and x2 = 0, with an empty check and a bit in no check.
    const LdpcCode code({BinaryMatrix::from_entries(3, 4, Support{0, 0, 0, 1}, Support{0, 1, 2, 2})});
    ASSERT_EQ(code.k(), 2);
    NoisyFrames frames(code, 1, 0.0);
    frames.llrs = {-2, 0.5, -3, -1};
    for (const DecodingOptions options :
         {DecodingOptions{}, {.precision = LlrType::int8}, {.method = min_sum}}) {
        const DecodedBatch result = frames.decode(code, options);
        EXPECT_THAT(result.bits, testing::ElementsAre(1, 1));
        EXPECT_TRUE(result.valid[0]);
    }
}

TEST(LdpcDecoder, SaturationDoesNotWearAwayTheChannel) {
    // Bit 0 is in five checks of degree 2. Four saturate it and the last is against it, for ever.
    const LdpcCode code({BinaryMatrix::from_entries(5, 6, Support{0, 1, 2, 3, 4, 0, 1, 2, 3, 4},
                                                    Support{0, 0, 0, 0, 0, 1, 2, 3, 4, 5})});
    NoisyFrames frames(code, 1, 0.0);
    frames.llrs = {1, INFINITY, INFINITY, INFINITY, INFINITY, -INFINITY};
    const auto after = [&](uint32_t sweeps) {
        return frames.decode(code, {.max_iter = sweeps, .early_stop = false, .precision = LlrType::int8})
            .llrs[0];
    };
    ASSERT_EQ(code.information()[0], 0);
    EXPECT_GT(after(5), 0);
    EXPECT_EQ(after(40), after(5));
}

TEST(LdpcDecoder, FramesThatInt8TrapsRunAgainInFloat) {
    // Bits 0 and 1 are tied and lean the wrong way, together by more than an int8 message can overturn. Bit
    // 2, which is certain, is tied to them.
    constexpr uint32_t kBits = 120;
    const LdpcCode code({BinaryMatrix::from_entries(2, kBits, Support{0, 0, 1, 1}, Support{0, 1, 1, 2})});
    NoisyFrames frames(code, 3, 0.0);
    std::ranges::fill(frames.llrs, INFINITY);
    frames.llrs[kBits] = frames.llrs[kBits + 1] = -100;
    frames.llrs[kBits + 3] = 1;
    EXPECT_THAT(frames.decode(code, {.precision = LlrType::int8}).valid, testing::ElementsAre(1, 0, 1));
    const DecodedBatch result = frames.decode(code);
    EXPECT_THAT(result.valid, testing::Each(1));
    EXPECT_THAT(result.bits, testing::Each(0));
}

TEST(LdpcDecoder, RefusesNan) {
    const auto code = std::make_shared<LdpcCode>(regular_ldpc(130));
    NoisyFrames frames(*code, 3, 2.0);
    frames.llrs[259] = -NAN;
    on_every_target([&] {
        for (const DecodingMethod method : {automatic, sum_product}) {
            EXPECT_REFUSED(CodeDecoder(code, {.method = method}).decode(frames.llrs),
                           "LLR 129 of frame 1 is NaN");
        }
    });
}

TEST(LdpcDecoder, RefusesOptionsThatDoNotApply) {
    const LdpcCode code = regular_ldpc(48);
    EXPECT_REFUSED(code.decoder({.method = viterbi}), "auto, sum-product and min-sum");
    EXPECT_REFUSED(code.decoder({.scaling = 0.8}), "need the method min-sum");
    EXPECT_REFUSED(code.decoder({.method = min_sum, .offset = 0.05, .precision = LlrType::int8}),
                   "at least 0.125");
    EXPECT_EQ(code.decoder({.method = min_sum, .offset = 0.05})->description(),
              "layered min-sum, offset 0.05, float32, 50 iterations");
    EXPECT_EQ(code.decoder({.method = min_sum, .scaling = 1})->description(),
              "layered min-sum, int8 then float32, 50 iterations");
}

}  // namespace
}  // namespace cavity::codes

#include "cavity/codes/trellis/turbo.h"

#include <limits>

#include "cavity/codes/trellis/convolutional.h"
#include "cavity/codes/trellis/expectations.test.h"
#include "cavity/codes/trellis/lte.h"

namespace cavity::codes::trellis_tests {
namespace {

constexpr DecodingOptions kExactTurbo = {.method = DecodingMethod::log_map};

TEST(Turbo, EncodesThePublishedVectors) {
    REQUIRE_SHARED_DATA();
    const auto rows = fec_rows("vectors/lte_turbo_encode.csv");
    ASSERT_EQ(rows.size(), 40);
    for (const auto& row : rows) {
        const TurboCode code(std::stoi(row[0]));
        std::vector<uint8_t> word(code.n(), 7);
        code.encode(hex_bits(row[1], code.k()), word);
        EXPECT_EQ(word, hex_bits(row[2], code.n()));
    }
}

TEST(Turbo, HasTheStandardsInterleavers) {
    REQUIRE_SHARED_DATA();
    const auto rows = fec_rows("tables/lte_qpp.csv");
    ASSERT_EQ(rows.size(), lte_sizes().size());
    for (const auto& row : rows) {
        const size_t k = std::stoi(row[0]), f1 = std::stoi(row[1]), f2 = std::stoi(row[2]);
        const std::vector<uint16_t> order = lte_interleaver(k);
        for (const size_t i : {size_t{1}, size_t{2}, k - 3}) EXPECT_EQ(order[i], (f1 * i + f2 * i * i) % k);
    }
}

TEST(Turbo, CorrectsNoiseAtEverySize) {
    for (const size_t k : lte_sizes()) {
        const TurboCode code(k);
        const NoisyFrames frames(code, 1, k < 400 ? 4 : 2);
        const DecodedBatch decoded = decode_frames(code, frames.llrs);
        EXPECT_EQ(frames.errors(decoded), 0) << k;
        EXPECT_TRUE(decoded.valid[0]) << k;
    }
}

TEST(Turbo, ExactIterationIsTwoBcjrPasses) {
    const TurboCode code(48);
    const ConvolutionalCode constituent(code.constituent(), 48, true);
    const NoisyFrames frames(code, 1, 0);
    std::vector<float> posterior(48), extrinsics[2] = {posterior, posterior};
    for (size_t i = 0; i < 48; ++i) posterior[i] = frames.llrs[3 * i];
    for (size_t pass = 0; pass < 4; ++pass) {
        const size_t side = pass % 2;
        const auto bit = [&](size_t i) { return side == 0 ? i : code.interleaver()[i]; };
        std::vector<float> llrs;
        for (size_t i = 0; i < 48; ++i) {
            llrs.insert(llrs.end(), {posterior[bit(i)] - extrinsics[side][i], frames.llrs[3 * i + 1 + side]});
        }
        std::copy_n(&frames.llrs[3 * 48 + 6 * side], 6, std::back_inserter(llrs));
        const DecodedBatch decoded = decode_frames(constituent, llrs, kExactTurbo);
        for (size_t i = 0; i < 48; ++i) {
            posterior[bit(i)] = decoded.llrs[i];
            extrinsics[side][i] = decoded.llrs[i] - llrs[2 * i];
        }
    }
    on_every_target([&] {
        const DecodingOptions options = {
            .method = DecodingMethod::log_map, .max_iter = 2, .early_stop = false};
        EXPECT_THAT(decode_frames(code, frames.llrs, options).llrs,
                    testing::Pointwise(testing::FloatNear(1e-3), posterior));
    });
}

TEST(Turbo, ResultsDependOnNeitherBatchNorTarget) {
    // From 1 to 32 windows; 264 leaves each an odd number of steps.
    for (const auto& [k, count] : {std::pair{40, 70}, {136, 35}, {264, 19}, {528, 9}, {1056, 5}, {2112, 2}}) {
        const TurboCode code(k);
        NoisyFrames frames(code, count, 0.5);
        for (size_t i = 0; i < code.n(); ++i) frames.llrs[i] *= 50;
        for (const auto method : {DecodingMethod::automatic, DecodingMethod::max_log_map}) {
            const DecodingOptions options = {.method = method, .max_iter = 4};
            const DecodedBatch batch = decode_frames(code, frames.llrs, options);
            on_every_target([&] { expect_same_alone(code, frames.llrs, options, batch, count - 1); });
            expect_same_alone(code, frames.llrs, options, batch, 3);
        }
    }
    const TurboCode code(40);
    const NoisyFrames frames(code, 50, 0.5);
    expect_same_alone(code, frames.llrs, kExactTurbo, decode_frames(code, frames.llrs, kExactTurbo), 7);
}

TEST(Turbo, MeetsPublishedErrorRates) {
    const TurboCode longest(6144), shorter(2048);
    const NoisyFrames by_aff3ct(longest, 150, 0.5), by_sionna(shorter, 128, 0.2);
    const DecodingOptions max_log = {.method = DecodingMethod::max_log_map, .max_iter = 6};
    expect_rate(by_aff3ct.errors(decode_frames(longest, by_aff3ct.llrs, max_log)), 150, 0.221);
    expect_rate(by_sionna.errors(decode_frames(shorter, by_sionna.llrs, kExactTurbo)), 128, 0.358);
}

TEST(Turbo, DefaultIsWithinATenthOfADecibelOfLogMap) {
    for (const auto& [k, count, ebn0] : {std::tuple{40, 2000, 1.0}, {1024, 96, 0.3}}) {
        const TurboCode code(k);
        const NoisyFrames frames(code, count, ebn0), better(code, count, ebn0 + 0.1);
        EXPECT_LT(better.errors(decode_frames(code, better.llrs)),
                  frames.errors(decode_frames(code, frames.llrs, kExactTurbo)));
    }
}

TEST(Turbo, ScaleOfTheLlrsDoesNoHarm) {
    const TurboCode code(1024);
    const NoisyFrames frames(code, 100, 0.5);
    const size_t errors = frames.errors(decode_frames(code, frames.llrs));
    for (const float scale : {1e-20F, 1 / 16.0F, 0.6F, 3.0F, 16.0F, 1e30F}) {
        std::vector<float> llrs = frames.llrs;
        for (float& llr : llrs) llr *= scale;
        EXPECT_LE(frames.errors(decode_frames(code, llrs)), errors + 5) << scale;
    }
}

TEST(Turbo, CertainBitsLeaveTheOthersTheirWeight) {
    const TurboCode code(512);
    for (const float certain : {100.0F, 1e30F, std::numeric_limits<float>::infinity()}) {
        for (const size_t percent : {5, 60, 90, 100}) {
            NoisyFrames frames(code, 8, 2);
            for (size_t i = 0; i < frames.llrs.size(); ++i) {
                if (i % code.n() * 100 < percent * code.n())
                    frames.llrs[i] = frames.words[i] ? -certain : certain;
            }
            for (const auto method : {DecodingMethod::automatic, DecodingMethod::log_map}) {
                const DecodedBatch decoded = decode_frames(code, frames.llrs, {.method = method});
                EXPECT_EQ(frames.errors(decoded), 0) << certain << ' ' << percent;
                EXPECT_THAT(decoded.valid, testing::Each(1));
                EXPECT_TRUE(std::ranges::all_of(decoded.llrs, [](float llr) { return std::isfinite(llr); }));
            }
        }
    }
}

TEST(Turbo, KnowsWhenItHasFailed) {
    const TurboCode code(512);
    const NoisyFrames light(code, 4, 0.5, ChannelKind::bec), heavy(code, 4, 0.8, ChannelKind::bec);
    const NoisyFrames noise(code, 4, -2);
    for (const auto method :
         {DecodingMethod::automatic, DecodingMethod::max_log_map, DecodingMethod::log_map}) {
        const DecodedBatch mended = decode_frames(code, light.llrs, {.method = method});
        EXPECT_EQ(light.errors(mended), 0);
        EXPECT_THAT(mended.valid, testing::Each(1));
        for (const auto& llrs : {heavy.llrs, noise.llrs, std::vector<float>(code.n())}) {
            const DecodedBatch decoded = decode_frames(code, llrs, {.method = method});
            EXPECT_THAT(decoded.valid, testing::Each(0));
            EXPECT_THAT(decoded.iterations, testing::Each(8));
        }
    }
}

TEST(Turbo, RefusesNanWhereverItIs) {
    const auto code = std::make_shared<TurboCode>(40);
    on_every_target([&] {
        for (const size_t place : {0, 70, 131}) {
            std::vector<float> llrs(2 * code->n(), INFINITY);
            llrs[code->n() + place] = -NAN;
            EXPECT_REFUSED(CodeDecoder(code).decode(llrs),
                           "LLR " + std::to_string(place) + " of frame 1 is NaN");
        }
    });
}

TEST(Turbo, RefusesWhatDoesNotExist) {
    EXPECT_REFUSED(TurboCode(1000), "the nearest are 992 and 1008");
    EXPECT_REFUSED(TurboCode(0), "the nearest are 40 and 48");
    EXPECT_REFUSED(TurboCode(10000), "the nearest are 6080 and 6144");
    const TurboCode code(40);
    EXPECT_REFUSED(code.decoder({.method = DecodingMethod::viterbi}), "auto, log-map, max-log-map");
    EXPECT_REFUSED(code.decoder({.method = DecodingMethod::log_map, .scaling = 0.7}),
                   "scaling is for max-log-map");
    EXPECT_REFUSED(code.decoder({.offset = 0.5}), "offset is for LDPC");
    EXPECT_REFUSED(code.decoder({.max_iter = 5000}), "at most 1000");
}

}  // namespace
}  // namespace cavity::codes::trellis_tests

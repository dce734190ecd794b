#include "cavity/codes/llr_scale.h"

#include <cmath>

#include "cavity/base/testing.test.h"
#include "cavity/channel/channel.h"

namespace cavity::codes {
namespace {

constexpr size_t kScaleTestBits = 2001;

std::vector<float> gaussian_llrs(double ebn0_db, double rate, float scale = 1) {
    std::vector<float> llrs(kScaleTestBits);
    Channel(ChannelKind::awgn, Modulation::bpsk, ebn0_db, rate)
        .transmit(1, 2, std::vector<uint8_t>(llrs.size()), llrs);
    for (float& llr : llrs) llr *= scale;
    return llrs;
}

/// The sum of 1 - h(1 / (1 + e^|gain LLR|)).
double exact_bits(std::span<const float> llrs, double gain) {
    double bits = 0;
    for (const float llr : llrs) {
        const double x = std::min(std::abs(gain * llr), 50.0);
        bits += 1 - (std::log1p(std::exp(-x)) + x / (1 + std::exp(x))) / std::log(2);
    }
    return bits;
}

TEST(LlrScale, ClaimsFollowTheChannelsCapacity) {
    on_every_target([] {
        using enum Claim;
        for (const auto& [ebn0_db, claim] :
             {std::pair{-10, blank}, {-1, hopeless}, {1, ordinary}, {3, ordinary}, {6, easy}})
            EXPECT_EQ(claim_of(gaussian_llrs(ebn0_db, 0.5), 1000), claim) << ebn0_db;
        EXPECT_EQ(claim_of(gaussian_llrs(1, 0.02), 40), ordinary);
        EXPECT_EQ(claim_of(gaussian_llrs(1, 0.5, 0), 1000), blank);
    });
}

TEST(LlrScale, TheWaterfallGainUndoesAnyScale) {
    for (const auto& [k, wanted] : {std::pair{40, 50}, {1000, 1250}, {1800, 1850}}) {
        for (const float scale : {0x1p-135F, 1e-9F, 0.3F, 1.0F, 16.0F, 1e35F}) {
            const std::vector<float> llrs = gaussian_llrs(2, 1.0 * k / kScaleTestBits, scale);
            const double gain = waterfall_gain(llrs, k);
            EXPECT_NEAR(exact_bits(llrs, gain), wanted, 0.12 * std::min<int>(k, kScaleTestBits - k) + 2)
                << scale;
            on_every_target([&] { EXPECT_EQ(waterfall_gain(llrs, k), gain); });
        }
    }
}

TEST(LlrScale, KnownBitsSetNoScale) {
    for (const float known : {1e3F, 1e30F, INFINITY}) {
        std::vector<float> llrs = gaussian_llrs(1.5, 0.5);
        std::fill_n(llrs.begin(), 1400, known);
        EXPECT_NEAR(waterfall_gain(llrs, 1000), 1, 0.15) << known;
    }
    EXPECT_EQ(waterfall_gain(std::vector<float>{0, INFINITY, -INFINITY}, 1), 1);
}

TEST(LlrScale, MeasuresHowUnevenAFrameIs) {
    std::vector<float> llrs = gaussian_llrs(1.5, 0.5);
    on_every_target([&] {
        EXPECT_NEAR(sensitivity(llrs),
                    (exact_bits(llrs, std::sqrt(2)) - exact_bits(llrs, std::sqrt(0.5))) / kScaleTestBits,
                    0.01);
    });
    for (size_t i = 0; i < llrs.size(); ++i) llrs[i] = i % 4 == 0 ? 0.01F : i % 4 == 1 ? 0 : -300;
    on_every_target([&] {
        EXPECT_EQ(sensitivity(llrs), 0);
        EXPECT_NEAR(weak_size(llrs, 500), 0.01, 0.005);
    });
}

TEST(LlrScale, OnlyOverturnedSureLlrsRefute) {
    const std::vector<float> llrs = {20, -3, -20, 20};
    EXPECT_FALSE(refutes<int>(std::vector{1, 1, -1, 0}, llrs.data(), 1, 9.0F));
    EXPECT_TRUE(refutes<int>(std::vector{1, 1}, llrs.data(), 2, 9.0F));
}

}  // namespace
}  // namespace cavity::codes

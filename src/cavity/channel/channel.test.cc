#include "cavity/channel/channel.h"

#include <cmath>
#include <numbers>

#include "cavity/base/philox.h"
#include "cavity/base/testing.test.h"

namespace cavity {
namespace {

constexpr size_t kBitsSent = 60'001;  // Odd, so that the last symbol is not whole.

double gaussian_tail(double x) {
    return std::erfc(x / std::numbers::sqrt2) / 2;
}

struct Reception {
    double errors = 0;           ///< The share of wrong signs; an erasure is half of one.
    double expected_errors = 0;  ///< What the LLRs themselves claim that share to be.
};

Reception receive(const Channel& channel) {
    RandomStream random(1, 2);
    std::vector<uint8_t> bits(kBitsSent);
    for (uint8_t& bit : bits) bit = random.bits32() & 1;
    std::vector<float> llrs(bits.size());
    channel.transmit(3, 4, bits, llrs);
    Reception seen;
    for (size_t i = 0; i < bits.size(); ++i) {
        seen.errors += (llrs[i] == 0 ? 0.5 : (llrs[i] < 0) != bits[i]) / kBitsSent;
        seen.expected_errors += 1 / (1 + std::exp(std::abs(llrs[i]))) / kBitsSent;
    }
    return seen;
}

void expect_error_rate(const Channel& channel, double rate) {
    const Reception seen = receive(channel);
    const double spread = 4 * std::sqrt(rate / kBitsSent);
    EXPECT_NEAR(seen.errors, rate, spread);
    EXPECT_NEAR(seen.expected_errors, rate, spread);
}

TEST(Channel, UncodedErrorRatesAreTheTextbookOnes) {
    using enum ChannelKind;
    using enum Modulation;
    const double snr = std::pow(10, 0.6);
    const auto tail16 = [&](double k) { return gaussian_tail(k * std::sqrt(0.8 * snr)); };
    const auto tail64 = [&](double k) { return gaussian_tail(k * std::sqrt(2 * snr / 7)); };
    const auto faded = [&](double gain) { return (1 - std::sqrt(gain / (1 + gain))) / 2; };
    on_every_target([&] {
        expect_error_rate({awgn, bpsk, 6, 0.5}, gaussian_tail(std::sqrt(snr)));
        expect_error_rate({awgn, qpsk, 6, 0.5}, gaussian_tail(std::sqrt(snr)));
        expect_error_rate({awgn, qam16, 6, 1}, (3 * tail16(1) + 2 * tail16(3) - tail16(5)) / 4);
        expect_error_rate({awgn, qam64, 6, 1}, (7 * tail64(1) + 6 * tail64(3) - tail64(5) + tail64(9)) / 12);
        expect_error_rate({rayleigh, bpsk, 6, 1}, faded(snr));
        expect_error_rate({rayleigh, qpsk, 6, 1}, faded(snr));
        expect_error_rate({rayleigh, qam16, 13, 1},
                          (3 * faded(7.981) + 2 * faded(9 * 7.981) - faded(25 * 7.981)) / 4);
        expect_error_rate({block_fading, qam16, 13, 1, 10000},
                          (3 * faded(7.981) + 2 * faded(9 * 7.981) - faded(25 * 7.981)) / 4);
        expect_error_rate({bsc, bpsk, 0.11, 1}, 0.11);
        expect_error_rate({bec, bpsk, 0.3, 1}, 0.15);
    });
}

constexpr uint64_t kFirstNoiseBlock = uint64_t{1} << 32;

/// The noise z of a frame, from BPSK at an amplitude g so small that LLR = 2 g (g + z) hides none of it.
void draw_normals(uint64_t seed, uint64_t frame, std::span<float> normals) {
    constexpr float kAmplitude = 0x1p-10F;
    Channel(ChannelKind::awgn, Modulation::bpsk, 0, kAmplitude * kAmplitude / 2)
        .transmit(seed, frame, std::vector<uint8_t>(normals.size()), normals);
    for (float& z : normals) z = z / (2 * kAmplitude) - kAmplitude;
}

TEST(Channel, QamLlrsAreExact) {
    const auto level = [](int b0, int b1, int b2) {
        return (1 - 2 * b0) * (4 - (1 - 2 * b1) * (1 + 2 * b2));
    };
    const double gain = std::sqrt(2 * 10 * 6 / 42.0);  // 10 dB.
    std::vector<uint8_t> bits(600);
    for (size_t i = 0; i < bits.size(); ++i) bits[i] = i * i % 11 < 5;
    std::vector<float> noise(bits.size() / 3), llrs(bits.size());
    on_every_target([&] {
        draw_normals(3, 4, noise);
        Channel(ChannelKind::awgn, Modulation::qam64, 10, 1).transmit(3, 4, bits, llrs);
        for (size_t i = 0; i < bits.size(); ++i) {
            const uint8_t* b = &bits[i / 6 * 6 + i % 2];
            const double y = gain * level(b[0], b[2], b[4]) + noise[i / 6 * 2 + i % 2];
            double sums[2] = {};
            for (int x = 0; x < 8; ++x)
                sums[x >> (i % 6 / 2) & 1] +=
                    std::exp(-std::pow(y - gain * level(x & 1, x >> 1 & 1, x >> 2), 2) / 2);
            EXPECT_NEAR(llrs[i], std::log(sums[0] / sums[1]), 1e-4);
        }
    });
}

TEST(Channel, BlockFadingHoldsOneFadeThroughoutEachBlock) {
    // At 100 dB an LLR is its symbol's power but for the noise, which is then a few parts in 10^4.
    constexpr size_t kSymbols = 1201;
    const std::vector<uint8_t> zeros(2 * kSymbols);
    std::vector<float> powers(kSymbols), llrs(2 * kSymbols);
    on_every_target([&] {
        Channel(ChannelKind::rayleigh, Modulation::bpsk, 100, 1)
            .transmit(3, 4, std::span(zeros).first(kSymbols), powers);
        for (const uint32_t blocks : {1, 7, 600, 1201}) {
            Channel(ChannelKind::block_fading, Modulation::qpsk, 100, 1, blocks).transmit(3, 4, zeros, llrs);
            for (size_t i = 0; i < llrs.size(); ++i)
                ASSERT_NEAR(llrs[i] / powers[i / 2 * blocks / kSymbols], 1, 0.01) << blocks << ' ' << i;
        }
    });
}

TEST(Channel, ExtremeLevelsGiveNumbers) {
    using enum ChannelKind;
    for (const Channel& clean : {Channel(bsc, {}, 0, 1), Channel(bsc, {}, 1, 1), Channel(bec, {}, 0, 1),
                                 Channel(awgn, Modulation::qam64, 100, 1)}) {
        expect_error_rate(clean, 0);
    }
    expect_error_rate({bsc, {}, 0.5, 1}, 0.5);
    expect_error_rate({bec, {}, 1, 1}, 0.5);
    expect_error_rate({rayleigh, Modulation::qam16, -100, 1}, 0.5);
    EXPECT_REFUSED(Channel(bsc, {}, 1.5, 1), "between 0 and 1");
    EXPECT_REFUSED(Channel(awgn, {}, NAN, 1), "Eb/N0");
    EXPECT_REFUSED(Channel(bec, Modulation::qpsk, 0.1, 1), "carries bits");
}

TEST(Channel, NormalsHaveTheGaussianTailsOnEveryTarget) {
    std::vector<float> first;
    on_every_target([&] {
        std::vector<float> normals(100'003);
        draw_normals(7, 8, normals);
        for (const double cut : {-3.0, -2.0, -1.0, 0.0, 0.5, 2.0, 3.0}) {
            const double p = gaussian_tail(cut);
            const double above = std::ranges::count_if(normals, [&](float z) { return z > cut; });
            EXPECT_NEAR(above / normals.size(), p, 4 * std::sqrt(p * (1 - p) / normals.size()));
        }
        normals.resize(2000);
        if (first.empty()) first = normals;
        EXPECT_THAT(normals, testing::Pointwise(testing::FloatNear(1e-4), first));
    });
}

TEST(Channel, NormalsAreBoxAndMullersToFloatPrecision) {
    std::vector<uint32_t> words(1 << 16);
    philox(7, 8, kFirstNoiseBlock, words);
    std::vector<float> expected(words.size()), normals(words.size());
    for (size_t i = 0; i < words.size(); ++i) {
        const size_t first = i & ~size_t{16};
        const float u = static_cast<float>(words[first] >> 1) * 0x1p-31F + 0x1p-32F;
        const double angle =
            (words[first + 16] ^ (words[first + 16] << 1 & 1U << 31)) * std::numbers::pi * 0x1p-31;
        expected[i] = std::sqrt(-2 * std::log(double{u})) * (i == first ? std::cos(angle) : std::sin(angle));
    }
    on_every_target([&] {
        draw_normals(7, 8, normals);
        EXPECT_THAT(normals, testing::Pointwise(testing::FloatNear(2e-6), expected));
    });
}

}  // namespace
}  // namespace cavity

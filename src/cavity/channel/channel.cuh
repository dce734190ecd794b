#pragma once

// The twin of channel.simd.cc. It draws the same words, and rounds as a processor with fused multiply-add
// does.

#include <numbers>

#include "cavity/base/minimax.h"
#include "cavity/channel/channel.h"
#include "cavity/cuda/numbers.cuh"
#include "cavity/cuda/philox.cuh"

namespace cavity::channel {

using namespace cuda;

/// Sends one frame. All the threads of a block share the work.
class BlockChannel {
  public:
    __device__ BlockChannel(const Channel& channel, uint64_t seed, uint64_t frame, uint32_t n)
        : channel_(channel), seed_(seed), frame_(frame), n_(n) {}

    /// `bit(place)` is the bit sent there.
    template <typename Bit>
    __device__ void transmit(const Bit& bit, float* llrs) const {
        if (is_binary(channel_.kind())) return send_bits(bit, llrs);
        if (channel_.modulation() == Modulation::qam64) return send_amplitudes<3>(bit, llrs);
        if (channel_.modulation() == Modulation::qam16) return send_amplitudes<2>(bit, llrs);
        send_amplitudes<1>(bit, llrs);
    }

  private:
    static constexpr float kHalfRoot = std::numbers::sqrt2_v<float> / 2;

    template <std::array kTerms>
    __device__ static float polynomial(float x) {
        constexpr auto kCopy = kTerms;
        float sum = kCopy[0];
        for_range(1, Fixed<kCopy.size()>(), [&](uint32_t i) { sum = fmaf(sum, x, kCopy[i]); });
        return sum;
    }

    __device__ static float radius_of(uint32_t word) {
        const int u = bits_as<int>(fmaf(int(word >> 1), 0x1p-31F, 0x1p-32F));
        const int n = (u - bits_as<int>(kHalfRoot)) & -(1 << 23);
        const float x = bits_as<float>(u - n) - 1;
        return sqrtf(fmaf(x, polynomial<kLogTerms>(x), n * (-0x1p-22F * std::numbers::ln2_v<float>)));
    }

    __device__ static float max_star(float a, float b) {
        const float root = polynomial<kMaxStarTerms>(fminf(fabsf(a - b), 16));
        const float square = root * root, fourth = square * square, eighth = fourth * fourth;
        return fmaf(eighth, eighth, fmaxf(a, b));
    }

    /// The odd integer that the bits of `label` select.
    template <uint32_t kDepth>
    __device__ static float amplitude(uint32_t label) {
        int x = 0;
        for (uint32_t j = kDepth; j-- > 0;) x = (label >> j & 1 ? -1 : 1) * ((1 << (kDepth - 1 - j)) - x);
        return x;
    }

    __device__ float gain_of(uint32_t sample) const {
        const auto strength = static_cast<float>(channel_.strength());
        if (channel_.kind() == ChannelKind::awgn) return strength;
        const uint32_t per_symbol = channel_.modulation() == Modulation::bpsk ? 1 : 2;
        const uint64_t symbol = sample / per_symbol;
        const uint64_t draw = channel_.kind() == ChannelKind::rayleigh
                                  ? symbol * per_symbol
                                  : symbol * channel_.blocks() / symbol_count(channel_.modulation(), n_);
        return strength *
               (radius_of(philox_block(seed_, frame_, kFadingBlock + draw / 4)[draw % 4]) * kHalfRoot);
    }

    template <uint32_t kDepth, typename Bit>
    __device__ void send_sample(uint32_t sample, float noise, const Bit& bit, float* llrs) const {
        const auto place_of = [&](uint32_t j) { return 2 * (sample / 2 * kDepth + j) + sample % 2; };
        if (place_of(0) >= n_) return;
        uint32_t sent = 0;
        for (uint32_t j = 0; j < kDepth && place_of(j) < n_; ++j) sent |= bit(place_of(j)) << j;
        const float gain = gain_of(sample), y = fmaf(gain, amplitude<kDepth>(sent), noise);
        if constexpr (kDepth == 1) {
            llrs[sample] = (gain + gain) * y;
        } else {
            const auto metric = [&](uint32_t label) {
                const float miss = fmaf(-gain, amplitude<kDepth>(label), y);
                return miss * miss * -0.5F;
            };
            for_range(0, Fixed<kDepth>(), [&](uint32_t j) {
                float sums[2] = {metric(0), metric(1 << j)};
                for_range(1, Fixed<1 << kDepth>(), [&](uint32_t label) {
                    if (label != 1U << j)
                        sums[label >> j & 1] = max_star(sums[label >> j & 1], metric(label));
                });
                if (place_of(j) < n_) llrs[place_of(j)] = sums[0] - sums[1];
            });
        }
    }

    /// In every 32 words, the first 16 give radii and the others angles. A thread takes four of each.
    template <uint32_t kDepth, typename Bit>
    __device__ void send_amplitudes(const Bit& bit, float* llrs) const {
        block_for((n_ + 32 * kDepth - 1) / (32 * kDepth) * 4, [&](uint32_t quarter) {
            const uint32_t first = quarter / 4 * 32 + quarter % 4 * 4;
            const auto radii = philox_block(seed_, frame_, kNoiseBlock + first / 4);
            const auto angles = philox_block(seed_, frame_, kNoiseBlock + first / 4 + 4);
            for_range(0, Fixed<4>(), [&](uint32_t i) {
                const float radius = with_sign_of(bits_as<float>(angles[i]), radius_of(radii[i]));
                const float t = static_cast<int>(2 * angles[i]) * 0x1p-31F;
                send_sample<kDepth>(first + i, radius * polynomial<kCosineTerms>(t * t), bit, llrs);
                send_sample<kDepth>(first + i + 16, radius * (t * polynomial<kSineTerms>(t * t)), bit, llrs);
            });
        });
    }

    template <typename Bit>
    __device__ void send_bits(const Bit& bit, float* llrs) const {
        const double p = channel_.strength();
        const bool erases = channel_.kind() == ChannelKind::bec;
        const float usual = erases ? INFINITY : static_cast<float>(log((1 - p) / p)),
                    hit = erases ? 0 : -usual;
        const auto hits = static_cast<uint64_t>(llround(p * 0x1p32));
        block_for((n_ + 3) / 4, [&](uint32_t block) {
            const auto words = philox_block(seed_, frame_, kNoiseBlock + block);
            for_range(0, Fixed<4>(), [&](uint32_t i) {
                const float llr = words[i] < hits ? hit : usual;
                if (const uint32_t place = 4 * block + i; place < n_)
                    llrs[place] = bit(place) != 0 ? 0 - llr : llr;
            });
        });
    }

    const Channel& channel_;
    const uint64_t seed_, frame_;
    const uint32_t n_;
};

}  // namespace cavity::channel

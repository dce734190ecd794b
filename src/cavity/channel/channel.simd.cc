#include "cavity/channel/channel.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

#include "cavity/base/buffer.h"
#include "cavity/base/fail.h"
#include "cavity/base/minimax.h"
#include "cavity/base/options.h"
#include "cavity/base/philox.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/channel/channel.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/base/log_sum-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {
namespace {

constexpr size_t kPairs = 16;  // Pairs of normals are made this many at a time, whatever the vector width.
constexpr size_t kTile = 512;  // Real samples worked on at a time.

constexpr hn::CappedTag<float, kPairs> kFloats;
constexpr hn::RebindToUnsigned<decltype(kFloats)> kWords;
constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
constexpr size_t kLanes = hn::MaxLanes(kFloats);
using Floats = hn::Vec<decltype(kFloats)>;

template <size_t kCount>
HWY_INLINE Floats polynomial(Floats x, const std::array<float, kCount>& terms) {
    Floats sum = hn::Set(kFloats, terms[0]);
#pragma GCC unroll 8
    for (size_t i = 1; i < kCount; ++i) sum = hn::MulAdd(sum, x, hn::Set(kFloats, terms[i]));
    return sum;
}

/// sqrt(-2 ln u) for u uniform in (0, 1]: the length of a pair of normals.
HWY_INLINE Floats draw_radius(const uint32_t* words) {
    const auto whole =
        hn::ConvertTo(kFloats, hn::BitCast(kInts, hn::ShiftRight<1>(hn::LoadU(kWords, words))));
    const auto u =
        hn::BitCast(kInts, hn::MulAdd(whole, hn::Set(kFloats, 0x1p-31F), hn::Set(kFloats, 0x1p-32F)));
    // u = 2^n (1 + x), with 1 + x within a factor of sqrt 2 from 1.
    const auto lowest = hn::BitCast(kInts, hn::Set(kFloats, std::numbers::sqrt2_v<float> / 2));
    const auto n = hn::And(hn::Sub(u, lowest), hn::Set(kInts, -(1 << 23)));  // In the place of an exponent.
    const auto x = hn::Sub(hn::BitCast(kFloats, hn::Sub(u, n)), hn::Set(kFloats, 1));
    const auto slope = polynomial(x, kLogTerms);
    const auto octaves =
        hn::Mul(hn::ConvertTo(kFloats, n), hn::Set(kFloats, -0x1p-22F * std::numbers::ln2_v<float>));
    return hn::Sqrt(hn::MulAdd(x, slope, octaves));
}

/// Box and Muller's transform, whose tails end at 6.66. Writes `count` rounded up to 2 `kPairs`, which is at
/// most `kTile`.
void fill_normals(uint64_t seed, uint64_t stream, uint64_t block, size_t count, float* normals) {
    HWY_ALIGN uint32_t words[kTile];
    count = round_up(count, 2 * kPairs);
    philox(seed, stream, block, {words, count});
    for (size_t group = 0; group < count; group += 2 * kPairs) {
        for (size_t i = group; i < group + kPairs; i += kLanes) {
            // A word's top bit picks the half of the circle, and the rest an angle of t right angles within
            // it.
            const auto word = hn::Load(kWords, words + i + kPairs);
            const auto radius = hn::CopySign(draw_radius(words + i), hn::BitCast(kFloats, word));
            const auto t = hn::Mul(hn::ConvertTo(kFloats, hn::BitCast(kInts, hn::Add(word, word))),
                                   hn::Set(kFloats, 0x1p-31F));
            const auto square = hn::Mul(t, t);
            const auto cosine = polynomial(square, kCosineTerms);
            const auto sine = hn::Mul(t, polynomial(square, kSineTerms));
            hn::Store(hn::Mul(radius, cosine), kFloats, normals + i);
            hn::Store(hn::Mul(radius, sine), kFloats, normals + i + kPairs);
        }
    }
}

/// A Rayleigh amplitude for each symbol, repeated for each of its real samples.
void fill_fading(uint64_t seed, uint64_t stream, uint64_t block, size_t count, bool paired, float* gains) {
    HWY_ALIGN uint32_t words[kTile];
    count = round_up(count, kPairs);
    philox(seed, stream, block, {words, count});
    for (size_t i = 0; paired && i < count; i += 2) words[i + 1] = words[i];
    for (size_t i = 0; i < count; i += kLanes)
        hn::Store(hn::Mul(draw_radius(words + i), hn::Set(kFloats, std::numbers::sqrt2_v<float> / 2)),
                  kFloats, gains + i);
}

/// How the real samples of a frame fade.
struct Fading {
    ChannelKind kind;
    size_t samples_per_symbol;
    uint64_t symbols, blocks;
};

/// The amplitudes of `count` samples from `first` on, which are the same throughout a block of symbols.
void fill_block_fading(const Fading& fading, uint64_t seed, uint64_t stream, size_t first, size_t count,
                       float* gains) {
    const size_t end = first + round_up(count, kPairs);
    HWY_ALIGN float drawn[kPairs];
    uint64_t group = ~uint64_t{0};  // The group of blocks whose fades are in `drawn`.
    for (size_t sample = first; sample < end;) {
        const uint64_t block = sample / fading.samples_per_symbol * fading.blocks / fading.symbols;
        if (std::exchange(group, block / kPairs) != block / kPairs)
            fill_fading(seed, stream, kFadingBlock + group * kPairs / 4, kPairs, false, drawn);
        const uint64_t next_symbol = ((block + 1) * fading.symbols + fading.blocks - 1) / fading.blocks;
        const size_t next = std::min<size_t>(end, next_symbol * fading.samples_per_symbol);
        std::fill(gains + (sample - first), gains + (next - first), drawn[block % kPairs]);
        sample = next;
    }
}

/// 1 - 2 bit.
HWY_INLINE Floats load_signs(const uint8_t* bits) {
    const auto wide = hn::PromoteTo(kWords, hn::LoadU(hn::Rebind<uint8_t, decltype(kFloats)>(), bits));
    return hn::Or(hn::Set(kFloats, 1), hn::BitCast(kFloats, hn::ShiftLeft<31>(wide)));
}

/// The odd integer that `Depth` bits select: s0, s0 (2 - s1) or s0 (4 - s1 (2 - s2)), with s = 1 - 2 bit.
template <size_t Depth, typename Sign>
HWY_INLINE Floats amplitude(const Sign& sign) {
    Floats x = sign(Depth - 1);
    for (size_t j = Depth - 1; j-- > 0;)
        x = hn::Mul(sign(j), hn::Sub(hn::Set(kFloats, 1 << (Depth - 1 - j)), x));
    return x;
}

/// ln of the sum of e^metric over the labels whose bit j is 0, less that over the others.
template <size_t Labels>
HWY_INLINE Floats log_ratio(const Floats (&metrics)[Labels], size_t j) {
    Floats sum[2] = {metrics[0], metrics[1 << j]};
#pragma GCC unroll 8
    for (size_t label = 1; label < Labels; ++label) {
        if (label != 1U << j) sum[label >> j & 1] = max_star(sum[label >> j & 1], metrics[label]);
    }
    return hn::Sub(sum[0], sum[1]);
}

/// Real samples y = g x + z of `Depth` bits each. Plane j holds bit j of every sample.
template <size_t Depth>
struct Tile {
    HWY_ALIGN uint8_t bits[Depth * kTile] = {};
    HWY_ALIGN float llrs[Depth * kTile];
    HWY_ALIGN float noise[kTile];
    HWY_ALIGN float fading[kTile];

    /// Calls `copy(j, sample, place, count)` on the runs that join the planes to `size` bits in the order
    /// sent.
    static void for_each_run(size_t size, const auto& copy) {
        if (Depth == 1) return copy(0, 0, 0, size);
        const size_t pairs = size / 2;
        for (size_t pair = 0; pair < pairs; ++pair) copy(pair % Depth, pair / Depth * 2, 2 * pair, 2);
        if (size % 2 == 1) copy(pairs % Depth, pairs / Depth * 2, 2 * pairs, 1);
    }

    /// Reads and writes planes that lie `kTile` apart.
    HWY_INLINE void demodulate(size_t i, Floats gain, const uint8_t* in, float* out) const {
        const auto sent = amplitude<Depth>([&](size_t j) HWY_ATTR { return load_signs(in + j * kTile + i); });
        const auto y = hn::MulAdd(gain, sent, hn::Load(kFloats, noise + i));
        if constexpr (Depth == 1) {
            hn::StoreU(hn::Mul(hn::Add(gain, gain), y), kFloats, out + i);
        } else {
            Floats metrics[1 << Depth];
            for (size_t label = 0; label < 1 << Depth; ++label) {
                const auto x = amplitude<Depth>(
                    [&](size_t j) HWY_ATTR { return hn::Set(kFloats, label >> j & 1 ? -1 : 1); });
                const auto miss = hn::NegMulAdd(gain, x, y);
                metrics[label] = hn::Mul(hn::Mul(miss, miss), hn::Set(kFloats, -0.5F));
            }
#pragma GCC unroll 3
            for (size_t j = 0; j < Depth; ++j) hn::Store(log_ratio(metrics, j), kFloats, out + j * kTile + i);
        }
    }
};

template <size_t Depth>
void send_amplitudes(const Fading& fading, float strength, uint64_t seed, uint64_t frame,
                     std::span<const uint8_t> bits, float* llrs) {
    const bool fades = fading.kind != ChannelKind::awgn;
    Tile<Depth> tile;
    for (size_t start = 0; start < bits.size(); start += Depth * kTile) {
        const size_t size = std::min(Depth * kTile, bits.size() - start);
        const size_t samples = round_up(size, 2 * Depth) / Depth;
        const uint64_t block = start / Depth / 4;
        fill_normals(seed, frame, kNoiseBlock + block, samples, tile.noise);
        if (fading.kind == ChannelKind::rayleigh)
            fill_fading(seed, frame, kFadingBlock + block, samples, fading.samples_per_symbol == 2,
                        tile.fading);
        if (fading.kind == ChannelKind::block_fading)
            fill_block_fading(fading, seed, frame, start / Depth, samples, tile.fading);
        const auto demodulate = [&](const uint8_t* in, float* out) HWY_ATTR {
            const auto gain = hn::Set(kFloats, strength);
            for (size_t i = 0; i < samples; i += kLanes)
                tile.demodulate(i, fades ? hn::Mul(gain, hn::Load(kFloats, tile.fading + i)) : gain, in, out);
        };
        if (Depth == 1 && size % kPairs == 0) {
            demodulate(&bits[start], llrs + start);
            continue;
        }
        if (size < Depth * kTile)
            std::ranges::fill(tile.bits, 0);  // Zeros fill a last symbol that is part empty.
        tile.for_each_run(size, [&](size_t j, size_t sample, size_t place, size_t count) {
            std::memcpy(tile.bits + j * kTile + sample, bits.data() + start + place, count);
        });
        demodulate(tile.bits, tile.llrs);
        tile.for_each_run(size, [&](size_t j, size_t sample, size_t place, size_t count) {
            std::memcpy(llrs + start + place, tile.llrs + j * kTile + sample, count * sizeof(float));
        });
    }
}

void send_bits(bool erases, double p, uint64_t seed, uint64_t frame, std::span<const uint8_t> bits,
               float* HWY_RESTRICT llrs) {
    const float usual = erases ? HUGE_VALF : static_cast<float>(std::log((1 - p) / p));
    const float hit = erases ? 0 : -usual;
    const auto hits = static_cast<uint64_t>(std::llround(p * 0x1p32));
    HWY_ALIGN uint32_t words[kTile];
    for (size_t start = 0; start < bits.size(); start += kTile) {
        const size_t size = std::min(kTile, bits.size() - start);
        philox(seed, frame, kNoiseBlock + start / 4, {words, size});
        for (size_t i = 0; i < size; ++i) {
            const float llr = words[i] < hits ? hit : usual;
            llrs[start + i] = bits[start + i] != 0 ? 0 - llr : llr;  // An erasure is +0 whatever the bit.
        }
    }
}

}  // namespace

void transmit_frame(ChannelKind kind, Modulation modulation, uint32_t blocks, double strength, uint64_t seed,
                    uint64_t frame, std::span<const uint8_t> bits, float* llrs) {
    if (is_binary(kind)) return send_bits(kind == ChannelKind::bec, strength, seed, frame, bits, llrs);
    const auto send = modulation == Modulation::qam64   ? send_amplitudes<3>
                      : modulation == Modulation::qam16 ? send_amplitudes<2>
                                                        : send_amplitudes<1>;
    const Fading fading{kind, modulation == Modulation::bpsk ? 1U : 2U, symbol_count(modulation, bits.size()),
                        blocks};
    send(fading, static_cast<float>(strength), seed, frame, bits, llrs);
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity {

HWY_EXPORT(transmit_frame);

Channel::Channel(ChannelKind kind, Modulation modulation, double level, double rate,
                 std::optional<uint32_t> blocks)
    : kind_(kind), modulation_(modulation), blocks_(blocks.value_or(0)), strength_(level) {
    if (kind != ChannelKind::block_fading) {
        if (blocks) fail("blocks is for the channel block-fading, not {}", name_of(kind));
    } else if (blocks_ == 0) {
        fail("the channel block-fading needs blocks, the number of fades in a frame: 1 or more");
    }
    if (is_binary(kind)) {
        if (modulation != Modulation::bpsk)
            fail("the channel {} carries bits, not {} symbols", name_of(kind), name_of(modulation));
        if (!(level >= 0 && level <= 1)) fail("p must be between 0 and 1, but got {}", level);
        return;
    }
    if (!(std::abs(level) <= 100)) fail("Eb/N0 must be between -100 and 100 dB, but got {}", level);
    if (!(rate > 0 && rate < 1e6)) fail("the rate must be positive, but got {}", rate);
    constexpr std::array<double, 4> kMeanEnergy = {1, 2, 10, 42};
    const double es_n0 = std::pow(10, level / 10) * rate * bits_per_symbol(modulation);
    strength_ = std::sqrt(2 * es_n0 / kMeanEnergy[static_cast<size_t>(modulation)]);
}

void Channel::check_frame(size_t n) const {
    const size_t symbols = symbol_count(modulation_, n);
    if (blocks_ > symbols) fail("a frame of {} symbols cannot fade in {} blocks", symbols, blocks_);
}

void Channel::transmit(uint64_t seed, uint64_t frame, std::span<const uint8_t> bits,
                       std::span<float> llrs) const {
    HWY_DYNAMIC_DISPATCH(transmit_frame)
    (kind_, modulation_, blocks_, strength_, seed, frame, bits, llrs.data());
}

NoisyChannel channel_at_level(ChannelKind kind, double level, double rate) {
    return {kind, is_binary(kind) ? level : std::pow(10, -level / 20) / std::sqrt(2 * rate)};
}

double level_of(const NoisyChannel& channel, double rate) {
    return is_binary(channel.kind) ? channel.noise
                                   : -10 * std::log10(2 * rate * channel.noise * channel.noise);
}

}  // namespace cavity
#endif

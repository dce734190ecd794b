#include "cavity/codes/trellis/turbo_transfer.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/trellis/turbo_transfer.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

namespace {

#if HWY_TARGET == HWY_SCALAR

void shuffle_lanes(const TurboRow<int16_t>& from, const LaneShuffle& shuffle, TurboRow<int16_t>& to) {
    for (size_t lane = 0; lane < kTurboLanes; ++lane)
        to.lanes[lane] = from.lanes[shuffle.bytes[2 * lane] / 2];
}

#else

/// Highway permutes a whole vector only by lanes of 32 bits, and bytes only within 16 bytes.
HWY_INLINE void shuffle_lanes(const TurboRow<int16_t>& from, const LaneShuffle& shuffle,
                              TurboRow<int16_t>& to) {
    const hn::CappedTag<int8_t, sizeof from> d;
    const auto* source = reinterpret_cast<const int8_t*>(from.lanes);
    if constexpr (hn::MaxLanes(d) == sizeof from) {
        const hn::Repartition<int32_t, decltype(d)> pairs;
        const auto take = [&](size_t parity) HWY_ATTR {
            return hn::BitCast(hn::Repartition<int16_t, decltype(d)>(),
                               hn::TableLookupLanes(hn::BitCast(pairs, hn::Load(d, source)),
                                                    hn::SetTableIndices(pairs, shuffle.pairs[parity])));
        };
        const auto order = hn::Load(d, reinterpret_cast<const int8_t*>(shuffle.within_pairs));
        hn::Store(hn::TableLookupBytes(hn::BitCast(d, hn::OddEven(take(1), take(0))), order), d,
                  reinterpret_cast<int8_t*>(to.lanes));
        return;
    }
    // Each quarter of the row is looked up in turn.
    for (size_t byte = 0; byte < sizeof from; byte += hn::Lanes(d)) {
        const auto index = hn::Load(d, reinterpret_cast<const int8_t*>(shuffle.bytes) + byte);
        const auto within = hn::And(index, hn::Set(d, 15));
        auto bytes = hn::TableLookupBytes(hn::LoadDup128(d, source), within);
#pragma GCC unroll 3
        for (int start = 16; start < 64; start += 16) {
            bytes = hn::IfThenElse(hn::Gt(index, hn::Set(d, start - 1)),
                                   hn::TableLookupBytes(hn::LoadDup128(d, source + start), within), bytes);
        }
        hn::Store(bytes, d, reinterpret_cast<int8_t*>(to.lanes) + byte);
    }
}

#endif

template <typename T>
HWY_INLINE void read_posteriors_as(std::span<const T> posteriors, float unit, uint8_t* HWY_RESTRICT bits,
                                   float* HWY_RESTRICT llrs) {
    for (size_t i = 0; i < posteriors.size(); ++i) bits[i] = posteriors[i] < 0;
    if (llrs == nullptr) return;
    for (size_t i = 0; i < posteriors.size(); ++i) llrs[i] = posteriors[i] * unit;
}

}  // namespace

void permute_rows_here(const RowPermutation& permutation, const TurboRow<int16_t>* from,
                       TurboRow<int16_t>* to, size_t to_stride) {
    const LaneShuffle* shuffles = permutation.shuffles.data();
    for (const auto [row, shuffle] : permutation.sources) {
        shuffle_lanes(from[row], shuffles[shuffle], *to);
        to += to_stride;
    }
}

void read_integer_posteriors(std::span<const int16_t> posteriors, float unit, uint8_t* bits, float* llrs) {
    read_posteriors_as(posteriors, unit, bits, llrs);
}

void read_float_posteriors(std::span<const float> posteriors, float unit, uint8_t* bits, float* llrs) {
    read_posteriors_as(posteriors, unit, bits, llrs);
}

float quantise_llrs_here(std::span<const float> llrs, double gain, int16_t* out) {
    using Range = TurboRange<int16_t>;
    constexpr int16_t kFullStrength = 4 * Range::kUnitsPerNat;
    constexpr float kLimit = Range::kChannel;
    // The gain may lie beyond the range of a float, so it is applied in two parts.
    const float coarse = gain > 0x1p120 ? 0x1p120F : gain < 0x1p-120 ? 0x1p-120F : 1;
    const auto fine = static_cast<float>(gain / coarse * Range::kUnitsPerNat);
    size_t done = 0, strength = 0;
#if HWY_TARGET != HWY_SCALAR
    const hn::ScalableTag<float> d;
    const hn::ScalableTag<int16_t> narrow;
    const hn::ScalableTag<uint64_t> wide;
    auto is_nan = hn::FirstN(d, 0);
    // Adding 1.5 * 2^23 leaves the nearest integer in the lowest bits.
    const auto round = [&](size_t i) HWY_ATTR {
        auto x = hn::LoadU(d, &llrs[i]);
        if (HWY_UNLIKELY(coarse != 1)) x = hn::Mul(x, hn::Set(d, coarse));
        x = hn::Mul(x, hn::Set(d, fine));
        is_nan = hn::Or(is_nan, hn::IsNaN(x));
        return hn::BitCast(
            narrow, hn::Add(hn::Clamp(x, hn::Set(d, -kLimit), hn::Set(d, kLimit)), hn::Set(d, 0x1.8p23F)));
    };
    auto sums = hn::Zero(wide);
    for (; done + hn::Lanes(narrow) <= llrs.size(); done += hn::Lanes(narrow)) {
        const auto units = hn::ConcatEven(narrow, round(done + hn::Lanes(d)), round(done));
        hn::StoreU(units, narrow, out + done);
        const auto sizes = hn::Min(hn::Abs(units), hn::Set(narrow, kFullStrength));
        sums = hn::Add(sums, hn::SumsOf8(hn::BitCast(hn::ScalableTag<uint8_t>(), sizes)));
    }
    if (!hn::AllFalse(d, is_nan)) return NAN;
    strength = hn::GetLane(hn::SumOfLanes(wide, sums));
#endif
    for (; done < llrs.size(); ++done) {
        if (std::isnan(llrs[done])) return NAN;
        out[done] = static_cast<int16_t>(std::lrint(std::clamp(llrs[done] * coarse * fine, -kLimit, kLimit)));
        strength += std::min<int>(std::abs(out[done]), kFullStrength);
    }
    return static_cast<float>(strength) / static_cast<float>(kFullStrength * llrs.size());
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity {

HWY_EXPORT(permute_rows_here);
HWY_EXPORT(quantise_llrs_here);
HWY_EXPORT(read_integer_posteriors);
HWY_EXPORT(read_float_posteriors);

LaneShuffle::LaneShuffle(std::span<const uint8_t, kTurboLanes> sources) {
    for (size_t byte = 0; byte < sizeof bytes; ++byte) {
        const uint8_t source = sources[byte / 2];
        bytes[byte] = 2 * source + byte % 2;
        pairs[source % 2][byte / 4] = source / 2;
        within_pairs[byte] = byte % 16 / 4 * 4 + bytes[byte] % 4;
    }
}

void permute_rows(const RowPermutation& permutation, const TurboRow<int16_t>* from, TurboRow<int16_t>* to,
                  size_t to_stride) {
    HWY_DYNAMIC_DISPATCH(permute_rows_here)(permutation, from, to, to_stride);
}

void read_posteriors(std::span<const int16_t> posteriors, float unit, uint8_t* bits, float* llrs) {
    HWY_DYNAMIC_DISPATCH(read_integer_posteriors)(posteriors, unit, bits, llrs);
}

void read_posteriors(std::span<const float> posteriors, float unit, uint8_t* bits, float* llrs) {
    HWY_DYNAMIC_DISPATCH(read_float_posteriors)(posteriors, unit, bits, llrs);
}

float quantise_llrs(std::span<const float> llrs, double gain, int16_t* out) {
    return HWY_DYNAMIC_DISPATCH(quantise_llrs_here)(llrs, gain, out);
}

}  // namespace cavity
#endif

#include "cavity/codes/trellis/turbo_transfer.h"

#include <algorithm>
#include <cmath>

#include "cavity/codes/frame_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/trellis/turbo_transfer.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {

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

bool store_integer_llrs(std::span<const float> llrs, int16_t* out) {
    constexpr float kUnits = TurboRange<int16_t>::kUnitsPerNat, kLimit = TurboRange<int16_t>::kChannel;
    size_t done = 0;
#if HWY_TARGET != HWY_SCALAR
    const hn::ScalableTag<float> d;
    const hn::ScalableTag<int16_t> narrow;
    auto is_nan = hn::FirstN(d, 0);
    // Adding 1.5 * 2^23 leaves the nearest integer in the lowest bits.
    const auto round = [&](size_t i) HWY_ATTR {
        const auto x = hn::Mul(hn::LoadU(d, &llrs[i]), hn::Set(d, kUnits));
        is_nan = hn::Or(is_nan, hn::IsNaN(x));
        return hn::BitCast(
            narrow, hn::Add(hn::Clamp(x, hn::Set(d, -kLimit), hn::Set(d, kLimit)), hn::Set(d, 0x1.8p23F)));
    };
    for (; done + hn::Lanes(narrow) <= llrs.size(); done += hn::Lanes(narrow))
        hn::StoreU(hn::ConcatEven(narrow, round(done + hn::Lanes(d)), round(done)), narrow, out + done);
    if (!hn::AllFalse(d, is_nan)) return false;
#endif
    for (; done < llrs.size(); ++done) {
        if (std::isnan(llrs[done])) return false;
        out[done] = static_cast<int16_t>(std::lrint(std::clamp(llrs[done] * kUnits, -kLimit, kLimit)));
    }
    return true;
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::codes {

HWY_EXPORT(permute_rows_here);
HWY_EXPORT(store_integer_llrs);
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

bool store_llrs(std::span<const float> llrs, int16_t* out) {
    return HWY_DYNAMIC_DISPATCH(store_integer_llrs)(llrs, out);
}

bool store_llrs(std::span<const float> llrs, float* out) {
    static constexpr float kLimit = TurboRange<float>::kChannel;
    std::ranges::transform(llrs, out, [](float llr) { return std::clamp(llr, -kLimit, kLimit); });
    return !has_nan(llrs);
}

}  // namespace cavity::codes
#endif

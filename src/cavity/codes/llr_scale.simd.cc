#include "cavity/codes/llr_scale.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "cavity/base/buffer.h"
#include "cavity/codes/llr_claim.h"
#include "cavity/codes/llr_range.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/llr_scale.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/codes/byte_table-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {
namespace {

using Bytes = hn::ScalableTag<uint8_t>;

/// The grades of `gain` times the LLRs, as llr_claim.h defines them.
HWY_INLINE hn::Vec<Bytes> grades_of(const float* llrs, float gain) {
#if HWY_TARGET == HWY_SCALAR
    return hn::Set(Bytes(),
                   std::clamp((std::bit_cast<int>(std::abs(gain * *llrs)) >> 21) - kLowestGrade, 0, 255));
#else
    const hn::ScalableTag<float> d;
    const hn::ScalableTag<uint16_t> halves;
    const auto scaled = [&](size_t i) HWY_ATTR {
        return hn::BitCast(halves, hn::Mul(hn::LoadU(d, llrs + i * hn::Lanes(d)), hn::Set(d, gain)));
    };
    const auto pair = [&](size_t i) HWY_ATTR {
        const auto tops = hn::ConcatOdd(halves, scaled(i + 1), scaled(i));
        const auto grades =
            hn::SaturatedSub(hn::ShiftRight<6>(hn::Add(tops, tops)), hn::Set(halves, kLowestGrade));
        return hn::BitCast(Bytes(), hn::Min(grades, hn::Set(halves, 255)));
    };
    return hn::ConcatEven(Bytes(), pair(2), pair(0));
#endif
}

}  // namespace

/// Returns the bits that `gain` times the LLRs claim, and sets `heard` to the number that are not erased. It
/// sums integers, so every processor gets the same result.
double claimed_bits_here(std::span<const float> llrs, float gain, size_t& heard) {
    const Bytes d;
    const hn::ScalableTag<uint64_t> wide;
    const ByteTable<Bytes> faint(kFaintBits.data()), strong(kStrongBits.data());
    auto faint_sums = hn::Zero(wide), strong_sums = hn::Zero(wide);
    size_t count = 0;
    const auto add = [&](const float* first) HWY_ATTR {
        const auto grades = grades_of(first, gain);
        count += hn::Lanes(d) - hn::CountTrue(d, hn::Eq(grades, hn::Zero(d)));
        faint_sums =
            hn::Add(faint_sums, hn::SumsOf8(faint(hn::SaturatedSub(grades, hn::Set(d, kFaintGrade)))));
        strong_sums =
            hn::Add(strong_sums, hn::SumsOf8(strong(hn::SaturatedSub(grades, hn::Set(d, kStrongGrade)))));
    };
    for (; llrs.size() >= hn::Lanes(d); llrs = llrs.subspan(hn::Lanes(d))) add(llrs.data());
    if (!llrs.empty()) {
        float rest[hn::MaxLanes(d)] = {};
        std::ranges::copy(llrs, rest);
        add(rest);
    }
    heard = count;
    return 0x1p-12 * hn::GetLane(hn::SumOfLanes(wide, hn::Add(faint_sums, hn::ShiftLeft<4>(strong_sums))));
}

size_t count_sizes_here(std::span<const float> llrs, float least) {
    uint32_t count = 0;
    for (const float llr : llrs) count += std::abs(llr) >= least;
    return count;
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::codes {

HWY_EXPORT(claimed_bits_here);
HWY_EXPORT(count_sizes_here);

namespace {

double claimed_bits(std::span<const float> llrs, double gain) {
    size_t heard = 0;
    return HWY_DYNAMIC_DISPATCH(claimed_bits_here)(llrs, static_cast<float>(gain), heard);
}

/// How many LLRs are at least this large.
double count_sizes(std::span<const float> llrs, double least) {
    return static_cast<double>(HWY_DYNAMIC_DISPATCH(count_sizes_here)(llrs, static_cast<float>(least)));
}

}  // namespace

Claim claim_of(std::span<const float> llrs, size_t k) {
    return claim_by_sums(llrs.size(), k, [&](size_t count) {
        size_t heard = 0;
        const double bits = HWY_DYNAMIC_DISPATCH(claimed_bits_here)(llrs.first(count), 1, heard);
        return Claimed{bits, static_cast<double>(heard)};
    });
}

double waterfall_gain(std::span<const float> llrs, size_t k) {
    constexpr double kSureLlr = 9;
    const auto [least, largest] = finite_sizes(llrs);
    if (largest == 0) return 1;
    const double heard = count_sizes(llrs, least);
    const Punctured code(heard, k);
    // If erasures took most of the redundancy, hard decisions can only be decoded by taking them as sure.
    if (least == largest && llrs.size() - heard > code.redundancy) return std::max(kSureLlr / largest, 1.0);

    // Infinities mark bits that the caller knows, and so may the largest size. The others set the scale.
    const double known = count_sizes(llrs, least == largest ? HUGE_VAL : largest);
    const double wanted = heard - (code.redundancy - code.margin / 4) * (1 - known / heard);
    const double range_gain = gain_into_range(llrs);
    Buffer<float> in_range(range_gain == 1 ? 0 : llrs.size());
    if (range_gain != 1) {
        scale_llrs(llrs, range_gain, in_range.data());
        llrs = in_range;
    }
    // Bisect between a gain that makes the largest LLR negligible and one that makes the least sure.
    double low = std::max(0x1p-5 / (range_gain * largest), 0x1p-120);
    double high = std::min(kSureLlr / (range_gain * least), 0x1p120);
    const auto narrow_down = [&](double gain) { (claimed_bits(llrs, gain) < wanted ? low : high) = gain; };
    for (const double likely : {1.0, 2.0, 0.5}) {
        if (low < likely && likely < high) narrow_down(likely);
    }
    while (high > 1.1 * low) narrow_down(std::sqrt(low * high));
    return range_gain * std::sqrt(low * high);
}

double weak_size(std::span<const float> llrs, size_t k) {
    auto [low, high] = finite_sizes(llrs);
    const double heard = count_sizes(llrs, low), stronger = heard - Punctured(heard, k).redundancy / 8;
    while (high > 2 * low) {
        const double middle = std::sqrt(low * high);
        (count_sizes(llrs, middle) > stronger ? low : high) = middle;
    }
    return std::sqrt(low * high);
}

double sensitivity(std::span<const float> llrs) {
    constexpr double kHalfOctave = std::numbers::sqrt2;
    const double heard = std::max(count_sizes(llrs, std::numeric_limits<float>::min()), 1.0);
    return (claimed_bits(llrs, kHalfOctave) - claimed_bits(llrs, 1 / kHalfOctave)) / heard;
}

}  // namespace cavity::codes
#endif

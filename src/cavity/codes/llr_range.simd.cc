#include "cavity/codes/llr_range.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/llr_range.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// These loops are plain enough for the compiler, which vectorises them for each target.

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {
namespace {

/// Compares magnitudes by their bit patterns, which as integers have the same order.
template <typename Real>
struct Sizes {
    using Size = hwy::MakeSigned<Real>;
    using Bits = hwy::MakeUnsigned<Real>;
    static constexpr Size kOctave = Size{1} << (std::numeric_limits<Real>::digits - 1);

    static HWY_INLINE Bits of(Real llr) { return std::bit_cast<Bits>(llr) << 1 >> 1; }

    static Real largest_finite(std::span<const Real> llrs) {
        // Adding 1 to the exponent turns an infinity negative.
        Size largest = kOctave;
        for (const Real llr : llrs) largest = std::max(largest, static_cast<Size>(of(llr) + kOctave));
        return std::bit_cast<Real>(largest - kOctave);
    }

    static Real least_above_zero(std::span<const Real> llrs) {
        // Subtracting 1 turns a zero into the largest number.
        Bits least = std::numeric_limits<Bits>::max();
        for (const Real llr : llrs) least = std::min(least, of(llr) - 1);
        return std::bit_cast<Real>(least + 1);
    }

    /// The gain for a frame whose largest size should lie from `lowest` to `highest`.
    static double gain_into(std::span<const Real> llrs, double lowest, double highest) {
        constexpr int kEnormousOctave = 20;
        const double largest = largest_finite(llrs);
        if (largest > 0 && largest < lowest) return std::ldexp(lowest, -std::ilogb(largest));
        if (largest <= highest) return 1;
        return std::ldexp(1.0, std::min(0, kEnormousOctave - std::ilogb(least_above_zero(llrs))));
    }
};

}  // namespace

SizeRange finite_sizes_here(std::span<const float> llrs) {
    const float largest = Sizes<float>::largest_finite(llrs);
    return {std::min(Sizes<float>::least_above_zero(llrs), largest), largest};
}

double gain_into_range_here(std::span<const float> llrs) {
    return Sizes<float>::gain_into(llrs, 0x1p-40, 0x1p40);
}

void scale_llrs_here(std::span<const float> llrs, double gain, float* scaled) {
    for (size_t i = 0; i < llrs.size(); ++i) scaled[i] = static_cast<float>(gain * llrs[i]);
}

double narrow_llrs_here(std::span<const double> llrs, std::span<float> narrowed) {
    const double gain = Sizes<double>::gain_into(llrs, 0x1p-100, FLT_MAX);
    for (size_t i = 0; i < llrs.size(); ++i) narrowed[i] = static_cast<float>(gain * llrs[i]);
    return gain;
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::codes {

HWY_EXPORT(finite_sizes_here);
HWY_EXPORT(gain_into_range_here);
HWY_EXPORT(scale_llrs_here);
HWY_EXPORT(narrow_llrs_here);

SizeRange finite_sizes(std::span<const float> llrs) {
    return HWY_DYNAMIC_DISPATCH(finite_sizes_here)(llrs);
}

double gain_into_range(std::span<const float> llrs) {
    return HWY_DYNAMIC_DISPATCH(gain_into_range_here)(llrs);
}

void scale_llrs(std::span<const float> llrs, double gain, float* scaled) {
    if (gain != 1 || scaled != llrs.data()) HWY_DYNAMIC_DISPATCH(scale_llrs_here)(llrs, gain, scaled);
}

double narrow_llrs(std::span<const double> llrs, std::span<float> narrowed) {
    return HWY_DYNAMIC_DISPATCH(narrow_llrs_here)(llrs, narrowed);
}

}  // namespace cavity::codes
#endif

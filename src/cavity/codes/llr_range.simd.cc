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
namespace cavity::HWY_NAMESPACE {
namespace {

/// As integers, sizes keep their order.
template <typename Real>
struct Sizes {
    using Size = hwy::MakeSigned<Real>;
    using Bits = hwy::MakeUnsigned<Real>;
    static constexpr Size kOctave = Size{1} << (std::numeric_limits<Real>::digits - 1);
    static constexpr Size kAllBits = std::numeric_limits<Size>::max();

    static HWY_INLINE Size of(Real llr) { return std::bit_cast<Size>(llr) & kAllBits; }

    static Real largest_finite(std::span<const Real> llrs) {
        // Adding 1 to the exponent turns an infinity negative.
        Size largest = kOctave;
        for (const Real llr : llrs)
            largest = std::max(largest, static_cast<Size>(static_cast<Bits>(of(llr)) + kOctave));
        return std::bit_cast<Real>(largest - kOctave);
    }

    static int typical_octave(std::span<const Real> llrs) {
        Size largest = 0;
        for (const Real llr : llrs) largest = std::max(largest, of(llr));
        const auto count_below = [&](Size limit) HWY_ATTR {
            Bits count = 0;
            for (const Real llr : llrs) count += of(llr) != 0 && of(llr) < limit;
            return count;
        };
        const Bits others = count_below(largest);
        Size median = others == 0 ? largest : 0;
        for (Size step = kAllBits / 2 + 1; others > 0 && step >= kOctave; step /= 2) {
            if (2 * count_below(std::min(median + step, largest)) <= others) median += step;
        }
        return static_cast<int>(median / kOctave) - (std::numeric_limits<Real>::max_exponent - 1);
    }
};

}  // namespace

float largest_finite_size_here(std::span<const float> llrs) {
    return Sizes<float>::largest_finite(llrs);
}

int typical_octave_here(std::span<const float> llrs) {
    return Sizes<float>::typical_octave(llrs);
}

double narrow_llrs_here(std::span<const double> llrs, std::span<float> narrowed) {
    constexpr int kOuterOctave = 100;
    const double largest = Sizes<double>::largest_finite(llrs);
    int shift = 0;
    if (largest > FLT_MAX) shift = std::min(0, kOuterOctave - Sizes<double>::typical_octave(llrs));
    if (largest > 0 && largest < std::ldexp(1.0, -kOuterOctave)) shift = -kOuterOctave - std::ilogb(largest);
    const double gain = std::ldexp(1.0, shift);
    for (size_t i = 0; i < llrs.size(); ++i) narrowed[i] = static_cast<float>(gain * llrs[i]);
    return gain;
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity {

HWY_EXPORT(largest_finite_size_here);
HWY_EXPORT(typical_octave_here);
HWY_EXPORT(narrow_llrs_here);

float largest_finite_size(std::span<const float> llrs) {
    return HWY_DYNAMIC_DISPATCH(largest_finite_size_here)(llrs);
}

int typical_octave(std::span<const float> llrs) {
    return HWY_DYNAMIC_DISPATCH(typical_octave_here)(llrs);
}

float gain_into_range(std::span<const float> llrs, int highest_octave) {
    const float largest = largest_finite_size(llrs);
    if (largest == 0) return 1;
    const int top = std::ilogb(largest);
    if (top < -kRoomyOctave) return std::ldexp(1.0F, -kRoomyOctave - top);
    if (top <= highest_octave) return 1;
    return std::ldexp(1.0F, std::min(0, highest_octave - typical_octave(llrs)));
}

void scale_llrs(std::span<float> llrs, float gain) {
    if (gain == 1) return;
    for (float& llr : llrs) llr *= gain;
}

double narrow_llrs(std::span<const double> llrs, std::span<float> narrowed) {
    return HWY_DYNAMIC_DISPATCH(narrow_llrs_here)(llrs, narrowed);
}

}  // namespace cavity
#endif

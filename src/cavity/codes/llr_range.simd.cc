#include "cavity/codes/llr_range.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/llr_range.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// These loops are plain enough for the compiler, which vectorises them for each target.

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {
namespace {

/// As integers, sizes keep their order.
HWY_INLINE int32_t size_of(float llr) {
    return std::bit_cast<int32_t>(llr) & 0x7fffffff;
}

}  // namespace

float largest_finite_size_here(std::span<const float> llrs) {
    // Adding 1 to the exponent turns an infinity negative.
    constexpr int32_t kOctave = 1 << 23;
    int32_t largest = kOctave;
    for (const float llr : llrs)
        largest = std::max(largest, static_cast<int32_t>(static_cast<uint32_t>(size_of(llr)) + kOctave));
    return std::bit_cast<float>(largest - kOctave);
}

int typical_octave_here(std::span<const float> llrs) {
    int32_t largest = 0;
    for (const float llr : llrs) largest = std::max(largest, size_of(llr));
    const auto count_below = [&](int32_t limit) HWY_ATTR {
        uint32_t count = 0;
        for (const float llr : llrs) count += size_of(llr) != 0 && size_of(llr) < limit;
        return count;
    };
    const uint32_t others = count_below(largest);
    int32_t median = others == 0 ? largest : 0;
    for (int32_t step = 1 << 30; others > 0 && step >> 23 != 0; step /= 2) {
        if (2 * count_below(std::min(median + step, largest)) <= others) median += step;
    }
    return (median >> 23) - 127;
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity {

HWY_EXPORT(largest_finite_size_here);
HWY_EXPORT(typical_octave_here);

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

}  // namespace cavity
#endif

#include "cavity/codes/frame_kernels.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/philox.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/frame_kernels.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

bool any_nan(const float* values, size_t count) {
    constexpr hn::ScalableTag<float> d;
    auto found = hn::FirstN(d, 0);
    size_t i = 0;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
        found = hn::Or(found, hn::IsNaN(hn::LoadU(d, values + i)));
    return !hn::AllFalse(d, found) ||
           std::any_of(values + i, values + count, [](float x) { return std::isnan(x); });
}

/// `packed` must be readable for 8 bytes past its bits.
void unpack_bit_row(const uint8_t* packed, uint8_t* bits, size_t count) {
    constexpr hn::ScalableTag<uint8_t> d;
    size_t i = 0;
    for (; hn::Lanes(d) >= 8 && i + hn::Lanes(d) <= count; i += hn::Lanes(d))
        hn::StoreU(hn::IfThenElseZero(hn::LoadMaskBits(d, packed + i / 8), hn::Set(d, 1)), d, bits + i);
    for (; i < count; ++i) bits[i] = packed[i / 8] >> (i % 8) & 1;
}

size_t count_differences(const uint8_t* a, const uint8_t* b, size_t count) {
    constexpr hn::ScalableTag<uint8_t> d;
    size_t i = 0, different = 0;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
        different += hn::CountTrue(d, hn::Ne(hn::LoadU(d, a + i), hn::LoadU(d, b + i)));
    for (; i < count; ++i) different += a[i] != b[i];
    return different;
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::codes {

HWY_EXPORT(any_nan);
HWY_EXPORT(unpack_bit_row);
HWY_EXPORT(count_differences);

bool has_nan(std::span<const float> llrs) {
    return HWY_DYNAMIC_DISPATCH(any_nan)(llrs.data(), llrs.size());
}

void draw_bits(uint64_t seed, uint64_t stream, std::span<uint8_t> bits) {
    constexpr size_t kWords = 64;
    uint32_t words[kWords + 2] = {};
    for (size_t start = 0; start < bits.size(); start += 32 * kWords) {
        const size_t count = std::min(32 * kWords, bits.size() - start);
        philox(seed, stream, start / 128, {words, (count + 31) / 32});
        HWY_DYNAMIC_DISPATCH(unpack_bit_row)(reinterpret_cast<const uint8_t*>(words), &bits[start], count);
    }
}

size_t hamming_distance(std::span<const uint8_t> a, std::span<const uint8_t> b) {
    return HWY_DYNAMIC_DISPATCH(count_differences)(a.data(), b.data(), a.size());
}

}  // namespace cavity::codes
#endif

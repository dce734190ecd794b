#include "cavity/codes/ldpc/quantizer.h"

#include "cavity/codes/frame_kernels.h"
#include "cavity/codes/ldpc/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/ldpc/quantizer.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Calls `visit(d, i)` on vectors that cover `count` numbers; the last may overlap the one before it.
template <typename T, typename Visit>
HWY_INLINE void cover(size_t count, const Visit& visit) {
    const hn::ScalableTag<T> d;
    const size_t lanes = hn::Lanes(d);
    if (count < lanes) {
        for (size_t i = 0; i < count; ++i) visit(hn::CappedTag<T, 1>(), i);
        return;
    }
    for (size_t i = 0; i + lanes < count; i += lanes) visit(d, i);
    visit(d, count - lanes);
}

}  // namespace

bool quantize_to_int8(std::span<const float> llrs, float steps_per_nat, int8_t* beliefs) {
    const float* source = llrs.data();
    const auto in_steps = [&](auto d, size_t i) HWY_ATTR {
        const auto x = hn::Mul(hn::LoadU(d, source + i), hn::Set(d, steps_per_nat));
        const auto size =
            hn::IfThenElse(hn::Ge(hn::Abs(x), hn::Set(d, kCertainSteps)), hn::Set(d, kCertainBelief<int8_t>),
                           hn::Min(hn::Abs(x), hn::Set(d, kLargestInt8Input)));
        return hn::CopySignToAbs(size, x);
    };
#if HWY_TARGET != HWY_SCALAR
    const hn::ScalableTag<float> floats;
    const hn::ScalableTag<int16_t> halves;
    const hn::ScalableTag<int8_t> bytes;
    auto is_nan = hn::FirstN(floats, 0);
    // Adding 1.5 * 2^23 leaves the nearest integer in the lowest bits.
    const auto round = [&](size_t i) HWY_ATTR {
        is_nan = hn::Or(is_nan, hn::IsNaN(hn::LoadU(floats, source + i)));
        return hn::BitCast(halves, hn::Add(in_steps(floats, i), hn::Set(floats, 0x1.8p23F)));
    };
    const auto pair = [&](size_t i) HWY_ATTR {
        return hn::BitCast(bytes, hn::ConcatEven(halves, round(i + hn::Lanes(floats)), round(i)));
    };
    if (llrs.size() >= hn::Lanes(bytes)) {
        cover<int8_t>(llrs.size(), [&](auto, size_t i) HWY_ATTR {
            hn::StoreU(hn::ConcatEven(bytes, pair(i + 2 * hn::Lanes(floats)), pair(i)), bytes, beliefs + i);
        });
        return hn::AllFalse(floats, is_nan);
    }
#endif
    if (has_nan(llrs)) return false;
    cover<float>(llrs.size(), [&](auto d, size_t i) HWY_ATTR {
        const hn::Rebind<int8_t, decltype(d)> narrow;
        hn::StoreU(hn::DemoteTo(narrow, hn::NearestInt(in_steps(d, i))), narrow, beliefs + i);
    });
    return true;
}

bool quantize_to_float(std::span<const float> llrs, float steps_per_nat, float* beliefs) {
    cover<float>(llrs.size(), [&](auto d, size_t i) HWY_ATTR {
        const auto x = hn::Mul(hn::LoadU(d, llrs.data() + i), hn::Set(d, steps_per_nat));
        hn::StoreU(hn::Clamp(x, hn::Set(d, -kCertainBelief<float>), hn::Set(d, kCertainBelief<float>)), d,
                   beliefs + i);
    });
    return !has_nan(llrs);
}

bool read_int8_decisions(std::span<const int8_t> beliefs, float steps_per_nat, uint8_t* bits, float* llrs) {
    bool decided = true;
    cover<int8_t>(beliefs.size(), [&](auto d, size_t i) HWY_ATTR {
        const hn::RebindToUnsigned<decltype(d)> bytes;
        const auto x = hn::LoadU(d, beliefs.data() + i);
        decided &= hn::AllFalse(d, hn::Eq(x, hn::Zero(d)));
        hn::StoreU(hn::ShiftRight<7>(hn::BitCast(bytes, x)), bytes, bits + i);
    });
    if (llrs == nullptr) return decided;
    const float step = 1 / steps_per_nat;
    cover<float>(beliefs.size(), [&](auto d, size_t i) HWY_ATTR {
        const auto x = hn::LoadU(hn::Rebind<int8_t, decltype(d)>(), beliefs.data() + i);
        hn::StoreU(
            hn::Mul(hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<decltype(d)>(), x)), hn::Set(d, step)),
            d, llrs + i);
    });
    return decided;
}

bool read_float_decisions(std::span<const float> beliefs, float steps_per_nat, uint8_t* bits, float* llrs) {
    bool decided = true;
    cover<float>(beliefs.size(), [&](auto d, size_t i) HWY_ATTR {
        const hn::RebindToSigned<decltype(d)> whole;
        const hn::Rebind<uint8_t, decltype(d)> bytes;
        const auto x = hn::LoadU(d, beliefs.data() + i);
        decided &= hn::AllFalse(d, hn::Eq(x, hn::Zero(d)));
        const auto ones =
            hn::IfThenElseZero(hn::RebindMask(whole, hn::Lt(x, hn::Zero(d))), hn::Set(whole, 1));
        hn::StoreU(hn::DemoteTo(bytes, ones), bytes, bits + i);
        if (llrs != nullptr) hn::StoreU(hn::Mul(x, hn::Set(d, 1 / steps_per_nat)), d, llrs + i);
    });
    return decided;
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::codes {

HWY_EXPORT(quantize_to_int8);
HWY_EXPORT(quantize_to_float);
HWY_EXPORT(read_int8_decisions);
HWY_EXPORT(read_float_decisions);

bool quantize_llrs(std::span<const float> llrs, float steps_per_nat, int8_t* beliefs) {
    return HWY_DYNAMIC_DISPATCH(quantize_to_int8)(llrs, steps_per_nat, beliefs);
}
bool quantize_llrs(std::span<const float> llrs, float steps_per_nat, float* beliefs) {
    return HWY_DYNAMIC_DISPATCH(quantize_to_float)(llrs, steps_per_nat, beliefs);
}
bool read_decisions(std::span<const int8_t> beliefs, float steps_per_nat, uint8_t* bits, float* llrs) {
    return HWY_DYNAMIC_DISPATCH(read_int8_decisions)(beliefs, steps_per_nat, bits, llrs);
}
bool read_decisions(std::span<const float> beliefs, float steps_per_nat, uint8_t* bits, float* llrs) {
    return HWY_DYNAMIC_DISPATCH(read_float_decisions)(beliefs, steps_per_nat, bits, llrs);
}

}  // namespace cavity::codes
#endif

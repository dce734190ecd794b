#if defined(CAVITY_FACTORS_LANE_SEMIRING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_FACTORS_LANE_SEMIRING_INL_H
#undef CAVITY_FACTORS_LANE_SEMIRING_INL_H
#else
#define CAVITY_FACTORS_LANE_SEMIRING_INL_H
#endif

#include "cavity/base/semiring.h"
#include "cavity/base/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::factors::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

/// `Semiring` with an independent weight in each lane of the Highway vector `Tag`.
template <Reduction R, Scale S, typename Tag>
struct LaneSemiring {
    using D = Tag;
    using T = hn::TFromD<D>;
    using Value = hn::Vec<D>;
    static constexpr Reduction kReduction = R;
    static constexpr Scale kScale = S;
    static constexpr size_t kLanes = hn::MaxLanes(D());

    static HWY_INLINE Value zero() { return hn::Set(D(), static_cast<T>(Semiring<R, S>::zero())); }
    static HWY_INLINE Value one() { return hn::Set(D(), static_cast<T>(Semiring<R, S>::one())); }
    static HWY_INLINE Value mul(Value a, Value b) { return S == Scale::log ? hn::Add(a, b) : hn::Mul(a, b); }
    static HWY_INLINE Value div(Value a, Value b) { return S == Scale::log ? hn::Sub(a, b) : hn::Div(a, b); }
    static HWY_INLINE Value max(Value a, Value b) { return hn::Max(a, b); }

    static HWY_INLINE Value add(Value a, Value b) {
        if constexpr (R == Reduction::max) {
            return hn::Max(a, b);
        } else if constexpr (S == Scale::linear) {
            return hn::Add(a, b);
        } else {
            return log_add_exp(D(), a, b);
        }
    }

    static HWY_INLINE Value mul_add(Value a, Value b, Value c) {
        if constexpr (R == Reduction::sum && S == Scale::linear) {
            return hn::MulAdd(a, b, c);
        } else {
            return add(mul(a, b), c);
        }
    }
};

}  // namespace cavity::factors::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Exponentials and logarithms on vectors, with hard zeros kept: Highway's own give finite values at the ends.

#if defined(CAVITY_BASE_VECTOR_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_BASE_VECTOR_MATH_INL_H
#undef CAVITY_BASE_VECTOR_MATH_INL_H
#else
#define CAVITY_BASE_VECTOR_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <limits>

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename D>
HWY_INLINE hn::Vec<D> minus_infinity(D d) {
    return hn::Set(d, -std::numeric_limits<hn::TFromD<D>>::infinity());
}

/// e^x to 2 ulp for x up to 88 (float) or 706 (double). It is 0 below -87 or -708, and for NaN.
template <typename D>
HWY_INLINE hn::Vec<D> vector_exp(D d, hn::Vec<D> x) {
    const auto lowest = hn::Set(d, sizeof(hn::TFromD<D>) == 4 ? -87 : -708);
    const auto in_range = hn::Gt(x, lowest);
    return hn::IfThenElseZero(in_range, hn::Exp(d, hn::IfThenElseZero(in_range, x)));
}

/// ln x to 4 ulp for finite normal x, and -infinity for 0.
template <typename D>
HWY_INLINE hn::Vec<D> vector_log(D d, hn::Vec<D> x) {
    return hn::IfThenElse(hn::Gt(x, hn::Zero(d)), hn::Log(d, x), minus_infinity(d));
}

/// ln(e^a + e^b); either may be -infinity.
template <typename D>
HWY_NOINLINE hn::Vec<D> log_add_exp(D d, hn::Vec<D> a, hn::Vec<D> b) {
    const auto high = hn::Max(a, b);
    return hn::Add(high, hn::Log1p(d, vector_exp(d, hn::Sub(hn::Min(a, b), high))));
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

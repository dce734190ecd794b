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
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename D>
HWY_INLINE hn::Vec<D> minus_infinity(D d) {
    return hn::Set(d, -std::numeric_limits<hn::TFromD<D>>::infinity());
}

/// e^x = 2^n e^r with |r| ≤ ln 2 / 2, by Taylor's series to r^13. The result must be a normal double, so that
/// 2^n is one addition to its exponent, which makes this twice as fast as Highway's.
template <typename D>
HWY_INLINE hn::Vec<D> normal_double_exp(D d, hn::Vec<D> x) {
    constexpr double kTerms[] = {1,
                                 1,
                                 1 / 2.0,
                                 1 / 6.0,
                                 1 / 24.0,
                                 1 / 120.0,
                                 1 / 720.0,
                                 1 / 5040.0,
                                 1 / 40320.0,
                                 1 / 362880.0,
                                 1 / 3628800.0,
                                 1 / 39916800.0,
                                 1 / 479001600.0,
                                 1 / 6227020800.0};
    constexpr double kLn2High = 0x1.62e42feep-1;  // Short enough to multiply by n exactly.
    constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
    const auto rounder = hn::Set(d, 0x1.8p52);  // Adding it leaves the nearest integer in the lowest bits.
    const auto rounded = hn::MulAdd(x, hn::Set(d, std::numbers::log2e), rounder);
    const auto n = hn::Sub(rounded, rounder);
    const auto r = hn::NegMulAdd(n, hn::Set(d, kLn2Low), hn::NegMulAdd(n, hn::Set(d, kLn2High), x));
    const auto r2 = hn::Mul(r, r);
    auto even = hn::Set(d, kTerms[12]);
    auto odd = hn::Set(d, kTerms[13]);
    for (size_t k = 12; k > 0; k -= 2) {
        even = hn::MulAdd(even, r2, hn::Set(d, kTerms[k - 2]));
        odd = hn::MulAdd(odd, r2, hn::Set(d, kTerms[k - 1]));
    }
    const hn::RebindToUnsigned<D> bits;
    return hn::BitCast(d, hn::Add(hn::BitCast(bits, hn::MulAdd(odd, r, even)),
                                  hn::ShiftLeft<52>(hn::BitCast(bits, rounded))));
}

/// e^x to 2 ulp for x up to 88 (float) or 706 (double). It is 0 below -87 or -708, and for NaN.
template <typename D>
HWY_INLINE hn::Vec<D> vector_exp(D d, hn::Vec<D> x) {
    const auto lowest = hn::Set(d, sizeof(hn::TFromD<D>) == 4 ? -87 : -708);
    const auto in_range = hn::Gt(x, lowest);
    if constexpr (sizeof(hn::TFromD<D>) == 8) {
        return hn::IfThenElseZero(in_range, normal_double_exp(d, hn::IfThenElseZero(in_range, x)));
    } else {
        return hn::IfThenElseZero(in_range, hn::Exp(d, hn::IfThenElseZero(in_range, x)));
    }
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

#if defined(CAVITY_BASE_LOG_SUM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_BASE_LOG_SUM_INL_H
#undef CAVITY_BASE_LOG_SUM_INL_H
#else
#define CAVITY_BASE_LOG_SUM_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// ln(e^a + e^b) = max(a, b) + ln(1 + e^-|a - b|), for finite floats. The last term is taken as the 16th
/// power of a minimax polynomial, which is within 2e-6 of it, and 8 times as quick as an exponential and a
/// logarithm.
template <typename V>
HWY_INLINE V max_star(V a, V b) {
    constexpr float kTerms[] = {-1.14105721e-9F, 5.9838729e-8F,  -1.2859675e-6F, 1.45277772e-5F,
                                -8.9358739e-5F,  2.37894365e-4F, 4.29221125e-4F, -3.85309761e-3F,
                                -0.044067445F,   0.977353409F};
    const hn::DFromV<V> d;
    const V gap = hn::Min(hn::Abs(hn::Sub(a, b)), hn::Set(d, 16));
    V root = hn::Set(d, kTerms[0]);
#pragma GCC unroll 9
    for (size_t i = 1; i < 10; ++i) root = hn::MulAdd(root, gap, hn::Set(d, kTerms[i]));
    const V square = hn::Mul(root, root), fourth = hn::Mul(square, square), eighth = hn::Mul(fourth, fourth);
    return hn::MulAdd(eighth, eighth, hn::Max(a, b));
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

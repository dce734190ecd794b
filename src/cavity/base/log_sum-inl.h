#if defined(CAVITY_BASE_LOG_SUM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_BASE_LOG_SUM_INL_H
#undef CAVITY_BASE_LOG_SUM_INL_H
#else
#define CAVITY_BASE_LOG_SUM_INL_H
#endif

#include <hwy/highway.h>

#include "cavity/base/minimax.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// ln(e^a + e^b) = max(a, b) + ln(1 + e^-|a - b|), for finite floats. The last term is taken as the 16th
/// power of a minimax polynomial, which is within 2e-6 of it, and 8 times as quick as an exponential and a
/// logarithm.
template <typename V>
HWY_INLINE V max_star(V a, V b) {
    const hn::DFromV<V> d;
    const V gap = hn::Min(hn::Abs(hn::Sub(a, b)), hn::Set(d, 16));
    V root = hn::Set(d, kMaxStarTerms[0]);
#pragma GCC unroll 9
    for (size_t i = 1; i < kMaxStarTerms.size(); ++i)
        root = hn::MulAdd(root, gap, hn::Set(d, kMaxStarTerms[i]));
    const V square = hn::Mul(root, root), fourth = hn::Mul(square, square), eighth = hn::Mul(fourth, fourth);
    return hn::MulAdd(eighth, eighth, hn::Max(a, b));
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#include "cavity/glm/dense_kernel.h"

#include <algorithm>
#include <type_traits>

#include "cavity/base/float_environment.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/glm/dense_kernel.simd.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::glm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename D, typename T>
HWY_INLINE hn::Vec<D> load_entries(D d, const T* entries) {
    if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
        return hn::LoadU(d, entries);
    } else {
        return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, D>(), entries));
    }
}

/// Gathers and scatters up to `kRows` rows each, which must be at least a vector long. A short group repeats
/// its last row, with weight 0.
template <typename T, size_t kFields, size_t kRows, bool kGather, bool kScatter, typename D>
HWY_NOINLINE void run_group(D d, const DensePass<hn::TFromD<D>>& given, RowRange gather, RowRange scatter) {
    using Real = hn::TFromD<D>;
    const DensePass<Real> pass = given;
    const auto row = [&](RowRange range, size_t r) {
        return static_cast<const T*>(pass.entries) + std::min(range.begin + r, range.end - 1) * pass.length;
    };
    const T *gathered[kRows] = {}, *scattered[kRows] = {};
    hn::Vec<D> weights[kFields][kRows], products[kFields][kRows];
#pragma GCC unroll 12
    for (size_t j = 0; j < kFields * kRows; ++j) {
        const size_t k = j / kRows, r = j % kRows;
        if (kGather) gathered[r] = row(gather, r);
        if (kScatter) scattered[r] = row(scatter, r);
        weights[k][r] =
            hn::Set(d, kScatter && scatter.begin + r < scatter.end ? pass.weights[k][scatter.begin + r] : 0);
        products[k][r] = hn::Zero(d);
    }
    // The last vector ends where the row does, and skips the lanes that the one before it took.
    const auto take_vector = [&]<bool kOverlaps>(size_t i, hn::Mask<D> taken) HWY_ATTR
        __attribute__((always_inline)) {
#pragma GCC unroll 3
            for (size_t k = 0; k < kFields; ++k) {
                const auto entry = [&](const T* entries) HWY_ATTR {
                    const auto a = load_entries(d, entries + i);
                    return k == 0 ? a : hn::Mul(a, a);
                };
                if constexpr (kGather) {
                    auto in = hn::LoadU(d, pass.in[k] + i);
                    if (kOverlaps) in = hn::IfThenZeroElse(taken, in);
#pragma GCC unroll 8
                    for (size_t r = 0; r < kRows; ++r) {
                        if (kRows == kRowGroup && k == 0)
                            hwy::Prefetch(gathered[r] + i + (pass.rows_ahead == 0 ? kRows * pass.length : 0));
                        products[k][r] = hn::MulAdd(entry(gathered[r]), in, products[k][r]);
                    }
                }
            }
            if constexpr (kScatter) {
                hn::Vec<D> sums[kFields];
                for (size_t k = 0; k < kFields; ++k) sums[k] = hn::LoadU(d, pass.sums[k] + i);
#pragma GCC unroll 8
                for (size_t r = 0; r < kRows; ++r) {
                    if (!kGather) hwy::Prefetch(scattered[r] + i + pass.rows_ahead * pass.length);
                    auto a = load_entries(d, scattered[r] + i);
                    if (kOverlaps) a = hn::IfThenZeroElse(taken, a);
                    for (size_t k = 0; k < kFields; ++k)
                        sums[k] = hn::MulAdd(k == 0 ? a : hn::Mul(a, a), weights[k][r], sums[k]);
                }
                for (size_t k = 0; k < kFields; ++k) hn::StoreU(sums[k], d, pass.sums[k] + i);
            }
        };
    const size_t lanes = hn::Lanes(d), rest = pass.length % lanes;
    const auto taken = hn::FirstN(d, lanes - rest);
    for (size_t i = 0; i + lanes <= pass.length; i += lanes) take_vector.template operator()<false>(i, taken);
    if (rest > 0) take_vector.template operator()<true>(pass.length - lanes, taken);
    if constexpr (kGather) {
#pragma GCC unroll 12
        for (size_t j = 0; j < kFields * kRows; ++j) {
            const size_t k = j / kRows, r = j % kRows;
            if (gather.begin + r < gather.end)
                pass.products[k][gather.begin + r] = hn::GetLane(hn::SumOfLanes(d, products[k][r]));
        }
    }
}

template <typename T, typename D>
void run_rows(D d, const DensePass<hn::TFromD<D>>& pass, RowRange gather, RowRange scatter) {
    // Short rows come from a cache, where loads and stores are the limit, so they go in larger groups,
    // without prefetching.
    const bool are_short = pass.length * sizeof(T) <= 16 << 10;
    for (size_t done = 0;; gather.begin += done, scatter.begin += done) {
        const bool gathers = gather.begin < gather.end;
        const bool scatters = scatter.begin < scatter.end;
        if (!gathers && !scatters) return;
        done = kRowGroup;
        if (pass.squares) {  // Both at once would need more registers than there are.
            if (scatters) run_group<T, 3, kRowGroup, false, true>(d, pass, gather, scatter);
            if (gathers) run_group<T, 3, kRowGroup, true, false>(d, pass, gather, scatter);
        } else if (gathers && scatters && are_short) {
            done = 2 * kRowGroup;
            run_group<T, 1, 2 * kRowGroup, true, true>(d, pass, gather, scatter);
        } else if (gathers && scatters) {
            run_group<T, 1, kRowGroup, true, true>(d, pass, gather, scatter);
        } else if (gathers) {
            run_group<T, 1, kRowGroup, true, false>(d, pass, gather, scatter);
        } else {
            run_group<T, 1, kRowGroup, false, true>(d, pass, gather, scatter);
        }
    }
}

template <typename D>
void run_either_type(D d, const DensePass<double>& pass, RowRange gather, RowRange scatter) {
    pass.is_float ? run_rows<float>(d, pass, gather, scatter) : run_rows<double>(d, pass, gather, scatter);
}

void run_wide_pass(const DensePass<double>& pass, RowRange gather, RowRange scatter) {
    const hn::ScalableTag<double> d;
    if (pass.length >= hn::Lanes(d)) return run_either_type(d, pass, gather, scatter);
    run_either_type(hn::CappedTag<double, 1>(), pass, gather, scatter);
}

void run_narrow_pass(const DensePass<float>& pass, RowRange gather, RowRange scatter) {
    [[maybe_unused]] const FlushSubnormals flush;
    run_rows<float>(hn::CappedTag<float, 16>(), pass, gather, scatter);
}

}  // namespace cavity::glm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::glm {

HWY_EXPORT(run_wide_pass);
HWY_EXPORT(run_narrow_pass);

void gather_and_scatter(const DensePass<double>& pass, RowRange gather, RowRange scatter) {
    HWY_DYNAMIC_DISPATCH(run_wide_pass)(pass, gather, scatter);
}

void gather_and_scatter(const DensePass<float>& pass, RowRange gather, RowRange scatter) {
    HWY_DYNAMIC_DISPATCH(run_narrow_pass)(pass, gather, scatter);
}

}  // namespace cavity::glm
#endif

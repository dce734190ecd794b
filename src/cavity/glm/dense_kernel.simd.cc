#include "cavity/glm/dense_kernel.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/glm/dense_kernel.simd.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::glm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename D>
HWY_INLINE hn::Vec<D> load_entries(D d, const double* entries) {
    return hn::LoadU(d, entries);
}

template <typename D>
HWY_INLINE hn::Vec<D> load_entries(D d, const float* entries) {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, D>(), entries));
}

/// Up to `kRows` rows of each kind. A short group repeats its last row, with no weight.
template <typename T, size_t kFields, size_t kRows>
struct RowGroup {
    const T* gathered[kRows];
    const T* scattered[kRows];
    double weights[kFields][kRows];
    double products[kFields][kRows];
};

template <bool kGather, bool kScatter, typename D, typename T, size_t kFields, size_t kRows>
HWY_INLINE void run_columns(D d, const DensePass& pass, RowGroup<T, kFields, kRows>& group, size_t begin,
                            size_t end) {
    const double* const in[] = {pass.in.mean, pass.in.between, pass.in.within};
    double* const sums[] = {pass.sums.mean, pass.sums.between, pass.sums.within};
    const RowGroup<T, kFields, kRows> rows = group;
    const size_t next_group = kRows * pass.length;
    hn::Vec<D> products[kFields][kRows];
    for (auto& field : products) {
        for (auto& product : field) product = hn::Zero(d);
    }
    for (size_t i = begin; i < end; i += hn::Lanes(d)) {
        hn::Vec<D> sum[kFields];
        if constexpr (kScatter) {
            for (size_t k = 0; k < kFields; ++k) sum[k] = hn::LoadU(d, sums[k] + i);
        }
#pragma GCC unroll 8
        for (size_t r = 0; r < kRows; ++r) {
            if constexpr (kGather) {
                if (kRows == kRowGroup) hwy::Prefetch(rows.gathered[r] + i + next_group);
                const auto a = load_entries(d, rows.gathered[r] + i);
                for (size_t k = 0; k < kFields; ++k)
                    products[k][r] =
                        hn::MulAdd(k == 0 ? a : hn::Mul(a, a), hn::LoadU(d, in[k] + i), products[k][r]);
            }
            if constexpr (kScatter) {
                const auto a = load_entries(d, rows.scattered[r] + i);
                for (size_t k = 0; k < kFields; ++k)
                    sum[k] = hn::MulAdd(k == 0 ? a : hn::Mul(a, a), hn::Set(d, rows.weights[k][r]), sum[k]);
            }
        }
        if constexpr (kScatter) {
            for (size_t k = 0; k < kFields; ++k) hn::StoreU(sum[k], d, sums[k] + i);
        }
    }
    if constexpr (kGather) {
#pragma GCC unroll 12
        for (size_t j = 0; j < kFields * kRows; ++j) {
            const size_t k = j / kRows, r = j % kRows;
            group.products[k][r] += hn::GetLane(hn::SumOfLanes(d, products[k][r]));
        }
    }
}

template <typename T, size_t kFields, size_t kRows, bool kGather, bool kScatter>
HWY_NOINLINE void run_group(const DensePass& pass, RowRange gather, RowRange scatter) {
    const double* const weights[] = {pass.weights.mean, pass.weights.between, pass.weights.within};
    double* const products[] = {pass.products.mean, pass.products.between, pass.products.within};
    const auto row = [&](RowRange range, size_t r) {
        return static_cast<const T*>(pass.entries) + std::min(range.begin + r, range.end - 1) * pass.length;
    };
    RowGroup<T, kFields, kRows> group{};
    for (size_t r = 0; r < kRows; ++r) {
        if (kGather) group.gathered[r] = row(gather, r);
        if (kScatter) group.scattered[r] = row(scatter, r);
        if (!kScatter || scatter.begin + r >= scatter.end) continue;
        for (size_t k = 0; k < kFields; ++k) group.weights[k][r] = weights[k][scatter.begin + r];
    }
    const hn::ScalableTag<double> d;
    const size_t whole = pass.length - pass.length % hn::Lanes(d);
    run_columns<kGather, kScatter>(d, pass, group, 0, whole);
    if (whole < pass.length)
        run_columns<kGather, kScatter>(hn::CappedTag<double, 1>(), pass, group, whole, pass.length);
    for (size_t r = 0; kGather && r < std::min(kRows, gather.end - gather.begin); ++r) {
        for (size_t k = 0; k < kFields; ++k) products[k][gather.begin + r] = group.products[k][r];
    }
}

template <typename T>
void run_rows(const DensePass& pass, RowRange gather, RowRange scatter) {
    // Short rows come from a cache, where loads and stores are the limit: more rows at once, and no
    // prefetching.
    const bool are_short = pass.length * sizeof(T) <= 16 << 10;
    for (size_t done = 0;; gather.begin += done, scatter.begin += done) {
        const bool gathers = gather.begin < gather.end;
        const bool scatters = scatter.begin < scatter.end;
        if (!gathers && !scatters) return;
        done = kRowGroup;
        if (pass.squares) {  // Both at once would need more registers than there are.
            if (scatters) run_group<T, 3, kRowGroup, false, true>(pass, gather, scatter);
            if (gathers) run_group<T, 3, kRowGroup, true, false>(pass, gather, scatter);
        } else if (gathers && scatters && are_short) {
            done = 2 * kRowGroup;
            run_group<T, 1, 2 * kRowGroup, true, true>(pass, gather, scatter);
        } else if (gathers && scatters) {
            run_group<T, 1, kRowGroup, true, true>(pass, gather, scatter);
        } else if (gathers) {
            run_group<T, 1, kRowGroup, true, false>(pass, gather, scatter);
        } else {
            run_group<T, 1, kRowGroup, false, true>(pass, gather, scatter);
        }
    }
}

void run_dense_pass(const DensePass& pass, RowRange gather, RowRange scatter) {
    pass.is_float ? run_rows<float>(pass, gather, scatter) : run_rows<double>(pass, gather, scatter);
}

}  // namespace cavity::glm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::glm {

HWY_EXPORT(run_dense_pass);

void gather_and_scatter(const DensePass& pass, RowRange gather, RowRange scatter) {
    HWY_DYNAMIC_DISPATCH(run_dense_pass)(pass, gather, scatter);
}

}  // namespace cavity::glm
#endif

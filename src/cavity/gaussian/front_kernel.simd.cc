#include "cavity/gaussian/front_kernel.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/gaussian/front_kernel.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::gaussian::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void run_front_step(size_t below, const double* l, double pivot, double* column) {
    const hn::ScalableTag<double> d;
    const size_t lanes = hn::Lanes(d);
    double* z = column + 1;
    std::fill_n(z, below, 0.0);
    const double* block = z + below;
    for (size_t c = 0; c < below; block += below - c++) {
        // Whole vectors end at the last row, so that each pass loads z just as the one before stored it.
        const double* entries = block - c;
        const size_t first_whole = below - (below - c - 1) / lanes * lanes;
        double sum = entries[c] * l[c];
        for (size_t r = c + 1; r < first_whole; ++r) {
            sum += entries[r] * l[r];
            z[r] -= entries[r] * l[c];
        }
        const auto weight = hn::Set(d, l[c]);
        auto sums = hn::Zero(d);
        for (size_t r = first_whole; r < below; r += lanes) {
            const auto entry = hn::LoadU(d, entries + r);
            sums = hn::MulAdd(entry, hn::LoadU(d, l + r), sums);
            hn::StoreU(hn::NegMulAdd(entry, weight, hn::LoadU(d, z + r)), d, z + r);
        }
        z[c] -= sum + hn::GetLane(hn::SumOfLanes(d, sums));
    }
    double variance = 1 / pivot;
    for (size_t r = 0; r < below; ++r) variance -= l[r] * z[r];
    column[0] = variance;
}

}  // namespace cavity::gaussian::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::gaussian {

HWY_EXPORT(run_front_step);

void extend_front(size_t below, const double* l, double pivot, double* column) {
    HWY_DYNAMIC_DISPATCH(run_front_step)(below, l, pivot, column);
}

}  // namespace cavity::gaussian
#endif

#include <algorithm>

#include "cavity/codes/analysis/density_grid.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/analysis/density.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::CappedTag<double, DensityGrid::kBlock>;
using V = hn::Vec<D>;
constexpr size_t kBins = Density::kBins, kWidth = hn::MaxLanes(D());

/// A density's s from bin -kBins to bin 2 kBins.
struct Unfolded {
    explicit Unfolded(const Density& density) {
        for (size_t i = 0; i < kBins; ++i) s[kBins + i] = s[kBins - i] = density.s[i];
    }
    HWY_ALIGN double s[3 * kBins] = {};
};

/// `at` is the mass at each magnitude. `above` is the mass at all larger ones, plus half of `at`.
struct Masses {
    Masses(const Density& density, const DensityGrid& grid) {
        double beyond = 1;
        for (size_t i = 0; i < kBins; ++i) {
            at[i] = density.s[i] * grid.to_mass[i];
            above[i] = beyond - at[i] / 2;
            beyond -= at[i];
        }
    }
    HWY_ALIGN double at[kBins];
    HWY_ALIGN double above[kBins];
};

}  // namespace

Density at_variable_here(const Density& a, const Density& b) {
    constexpr size_t kSums = 8, kReach = kBins / kWidth;
    const Unfolded taps(a), values(b);
    Density sum;
    for (size_t first = 0; first < kBins; first += kSums * kWidth) {
        V sums[kSums];
#pragma GCC unroll 8
        for (V& partial : sums) partial = hn::Zero(D());
        // Taps that lie a vector apart share their loads.
        for (size_t phase = 0; phase < kWidth; ++phase) {
#pragma GCC unroll 16
            for (size_t step = 0; step < 2 * kReach; ++step) {
                const size_t tap = step * kWidth + phase;
                const V weight = hn::Set(D(), taps.s[tap]);
#pragma GCC unroll 8
                for (size_t i = 0; i < kSums; ++i) {
                    sums[i] =
                        hn::MulAdd(weight, hn::LoadU(D(), values.s + first + i * kWidth + tap), sums[i]);
                }
            }
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < kSums; ++i) hn::Store(sums[i], D(), &sum.s[first + i * kWidth]);
    }
    // The B of a sum is the product of its terms' B. Mass that left the grid is split between the last bin
    // and infinity so that this still holds.
    sum.s.back() += std::max(0.0, a.bhattacharyya() * b.bhattacharyya() - sum.bhattacharyya()) / 2;
    return sum;
}

/// Puts each pair's mass at its smaller magnitude, as min-sum would, and then lowers it to the exact result.
Density at_check_here(const Density& a, const Density& b) {
    const DensityGrid& grid = DensityGrid::get();
    const Masses x(a, grid), y(b, grid);
    HWY_ALIGN double moved[DensityGrid::kMostDrop][kBins + DensityGrid::kBlock] = {};
    const double* shares = grid.shares.data();
    for (const auto [block, end, bins] : grid.drops) {
        for (size_t lane = 0; lane < DensityGrid::kBlock; lane += kWidth) {
            V with_x = hn::Zero(D()), with_y = with_x;
            for (size_t j = block; j < end; ++j) {
                const V share = hn::Load(D(), shares + (j - block) * DensityGrid::kBlock + lane);
                with_x = hn::MulAdd(share, hn::Set(D(), x.at[j]), with_x);
                with_y = hn::MulAdd(share, hn::Set(D(), y.at[j]), with_y);
            }
            const size_t i = block + lane;
            hn::Store(hn::MulAdd(hn::Load(D(), x.at + i), with_y, hn::Mul(hn::Load(D(), y.at + i), with_x)),
                      D(), moved[bins - 1] + i);
        }
        shares += (end - block) * DensityGrid::kBlock;
    }
    Density out;
    for (size_t i = 0; i < kBins; ++i) {
        double mass = x.at[i] * y.above[i] + y.at[i] * x.above[i];
        for (size_t bins = 1; bins <= DensityGrid::kMostDrop; ++bins) {
            mass += moved[bins - 1][i + bins] - moved[bins - 1][i];
        }
        out.s[i] = mass * grid.from_mass[i];
    }
    return out;
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::codes {

HWY_EXPORT(at_variable_here);
HWY_EXPORT(at_check_here);

Density at_variable(const Density& a, const Density& b) {
    return HWY_DYNAMIC_DISPATCH(at_variable_here)(a, b);
}

Density at_check(const Density& a, const Density& b) {
    return HWY_DYNAMIC_DISPATCH(at_check_here)(a, b);
}

}  // namespace cavity::codes
#endif

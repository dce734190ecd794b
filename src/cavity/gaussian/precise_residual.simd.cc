// This is compiled for each target so that `std::fma` is one instruction.

#include "cavity/gaussian/precise_residual.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/gaussian/precise_residual.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::gaussian::HWY_NAMESPACE {

namespace {

struct TwoParts {
    double high, low;
};

HWY_INLINE TwoParts entry_of(const PreciseVector& x, size_t i) {
    return {x.high[i], x.low.empty() ? 0 : x.low[i]};
}

/// sum -= a x, with the rounding errors of both operations kept in `sum.low` (Ogita, Rump and Oishi).
HWY_INLINE void take_off(TwoParts& sum, double a, TwoParts x) {
    const double product = a * x.high, next = sum.high - product, taken = sum.high - next;
    const double product_error = std::fma(a, x.low, std::fma(a, x.high, -product));
    sum = {next, sum.low + (((sum.high - (next + taken)) + (taken - product)) - product_error)};
}

}  // namespace

void run_precise_residual(const SymmetricMatrix& a, const double* b, PreciseVector x, double* r) {
    Buffer<TwoParts> sums(a.size());
    const LowerTriangle& lower = a.lower();
    for (size_t i = 0; i < a.size(); ++i) {
        const TwoParts own_x = entry_of(x, i);
        TwoParts own{b[i], 0};
        take_off(own, a.diagonal()[i], own_x);
        for (size_t e = lower.starts[i]; e < lower.starts[i + 1]; ++e) {
            take_off(own, lower.values[e], entry_of(x, lower.columns[e]));
            take_off(sums[lower.columns[e]], lower.values[e], own_x);
        }
        sums[i] = own;
    }
    for (size_t i = 0; i < a.size(); ++i) r[i] = sums[i].high + sums[i].low;
}

void run_misfit(const LinearModel& model, PreciseVector x, Misfit& misfit) {
    const uint32_t* offsets = model.offsets().data();
    Buffer<double> errors(model.size(), 0.0);
    double square = 0, magnitude = 0;
    TwoParts own_x[LinearModel::kMostDimensions];
    double r[LinearModel::kMostDimensions];
    for (size_t f = 0; f < model.factor_count(); ++f) {
        const WhitenedFactor factor = model.factor(f);
        size_t columns = 0;
        for (const uint32_t v : factor.scope) {
            for (size_t i = offsets[v]; !x.high.empty() && i < offsets[v + 1]; ++i)
                own_x[columns++] = entry_of(x, i);
        }
        bool pulls = false;
        for (size_t i = 0; i < factor.rows; ++i) {
            const double* row = factor.jacobian + i * factor.columns;
            TwoParts sum{factor.value[i], 0};
            double size = std::abs(factor.value[i]);
            for (size_t j = 0; j < columns; ++j) {
                if (row[j] == 0) continue;
                take_off(sum, row[j], own_x[j]);
                size += std::abs(row[j] * own_x[j].high);
            }
            r[i] = sum.high + sum.low;
            pulls |= r[i] != 0;
            square += r[i] * r[i];
            magnitude += size * size;
        }
        if (!pulls) continue;
        const double* column = factor.jacobian;
        for (const uint32_t v : factor.scope) {
            for (size_t j = offsets[v]; j < offsets[v + 1]; ++j, ++column) {
                TwoParts sum{misfit.gradient[j], errors[j]};
                for (size_t i = 0; i < factor.rows; ++i) {
                    if (const double entry = column[i * factor.columns]; entry != 0)
                        take_off(sum, entry, {-r[i], 0});
                }
                misfit.gradient[j] = sum.high;
                errors[j] = sum.low;
            }
        }
    }
    for (size_t j = 0; j < errors.size(); ++j) misfit.gradient[j] += errors[j];
    misfit.square = square;
    misfit.magnitude = magnitude;
}

}  // namespace cavity::gaussian::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::gaussian {

HWY_EXPORT(run_precise_residual);
HWY_EXPORT(run_misfit);

Buffer<double> precise_residual(const SymmetricMatrix& a, std::span<const double> b, PreciseVector x) {
    Buffer<double> r(a.size());
    HWY_DYNAMIC_DISPATCH(run_precise_residual)(a, b.data(), x, r.data());
    return r;
}

Misfit misfit_at(const LinearModel& model, PreciseVector x) {
    Misfit misfit{Buffer<double>(model.size(), 0.0)};
    HWY_DYNAMIC_DISPATCH(run_misfit)(model, x, misfit);
    return misfit;
}

}  // namespace cavity::gaussian
#endif

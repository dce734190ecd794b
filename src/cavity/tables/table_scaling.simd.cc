#include "cavity/tables/table_scaling.h"

#include "cavity/tables/contraction.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/tables/table_scaling.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/base/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::tables::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

constexpr hn::CappedTag<double, kTablePadding> d;
constexpr size_t kLanes = hn::MaxLanes(d);
using Vector = hn::Vec<decltype(d)>;

void scale_cases(Scale scale, double* table, size_t size, size_t cases, const TableRange& range) {
    for (; size % kTablePadding != 0; ++size) table[size] = table[0];
    const bool in_logs = scale == Scale::log;
    const Vector zero = hn::Set(d, in_logs ? kLogZero : 0);
    const Vector one = hn::Set(d, in_logs ? 0 : 1);
    const Vector infinity = hn::Set(d, -kLogZero);
    const size_t step = std::max(cases, kLanes);
    for (size_t first = 0; first < cases; first += kLanes) {
        Vector high = zero;
        Vector low = infinity;
        Vector lowest = infinity;
        for (size_t i = first; i < size; i += step) {
            const Vector value = hn::Load(d, table + i);
            high = hn::Max(high, value);
            lowest = hn::Min(lowest, value);
            low = hn::Min(low, hn::IfThenElse(hn::Eq(value, zero), infinity, value));
        }
        if (cases == 1) {
            high = hn::MaxOfLanes(d, high);
            low = hn::MinOfLanes(d, low);
            lowest = hn::MinOfLanes(d, lowest);
        }
        const Vector divisor = hn::IfThenElse(hn::Eq(high, zero), one, high);
        const auto divided = [&](Vector value) HWY_ATTR {
            return in_logs ? hn::Sub(value, divisor) : hn::Div(value, divisor);
        };
        if (!hn::AllTrue(d, hn::Eq(divisor, one))) {
            for (size_t i = first; i < size; i += step)
                hn::Store(divided(hn::Load(d, table + i)), d, table + i);
        }
        const auto report = [&](Vector value, double* place) HWY_ATTR {
            if (cases == 1) *place = hn::GetLane(value);
            if (cases > 1) hn::StoreU(value, d, place + first);
        };
        report(high, range.largest);
        report(hn::Min(divided(low), one), range.least_nonzero);
        report(divided(lowest), range.least);
    }
}

void divide_cases(double* table, size_t size, const double* numerator, size_t cases, const double* factors) {
    const size_t step = std::max(cases, kLanes);
    for (size_t first = 0; first < cases; first += kLanes) {
        const Vector factor = cases == 1 ? hn::Set(d, *factors) : hn::LoadU(d, factors + first);
        for (size_t i = first; i < size; i += step) {
            const Vector divisor = hn::Mul(hn::Load(d, table + i), factor);
            const Vector quotient = hn::Div(hn::Load(d, numerator + i), divisor);
            hn::Store(hn::IfThenElseZero(hn::Gt(divisor, hn::Zero(d)), quotient), d, table + i);
        }
    }
}

/// Calls `work(lanes, first)` for each vector of cases in a table with no padding.
template <typename Work>
HWY_INLINE void for_each_vector_of_cases(size_t cases, const Work& work) {
    if (cases == 1) return work(hn::CappedTag<double, 1>(), 0);
    for (size_t first = 0; first < cases; first += kLanes) work(d, first);
}

void indicate(Scale scale, double* table, size_t size, const double* states, size_t cases) {
    for_each_vector_of_cases(cases, [=](auto lanes, size_t first) HWY_ATTR {
        const auto one = hn::Set(lanes, scale == Scale::log ? 0 : 1);
        const auto zero = hn::Set(lanes, zero_of(scale));
        const auto seen = hn::LoadU(lanes, states + first);
        const auto elsewhere = hn::IfThenElse(hn::Lt(seen, hn::Zero(lanes)), one, zero);
        double state = 0;
        for (size_t i = first; i < size; i += cases, ++state) {
            hn::Store(hn::IfThenElse(hn::Eq(seen, hn::Set(lanes, state)), one, elsewhere), lanes, table + i);
        }
    });
}

void divide_by_sums(double* table, size_t size, size_t cases) {
    for_each_vector_of_cases(cases, [=](auto lanes, size_t first) HWY_ATTR {
        auto sum = hn::Zero(lanes);
        for (size_t i = first; i < size; i += cases) sum = hn::Add(sum, hn::Load(lanes, table + i));
        for (size_t i = first; i < size; i += cases)
            hn::Store(hn::Div(hn::Load(lanes, table + i), sum), lanes, table + i);
    });
}

void log_entries(double* table, size_t size) {
    for (size_t i = 0; i < size; i += kLanes) {
        const Vector value = hn::Load(d, table + i);
        hn::Store(vector_log(d, hn::IfThenElseZero(hn::Ge(value, hn::Set(d, 0x1p-1022)), value)), d,
                  table + i);
    }
}

void exp_entries(double* table, size_t size) {
    for (size_t i = 0; i < size; i += kLanes) hn::Store(vector_exp(d, hn::Load(d, table + i)), d, table + i);
}

}  // namespace cavity::tables::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::tables {

HWY_EXPORT(scale_cases);
HWY_EXPORT(divide_cases);
HWY_EXPORT(indicate);
HWY_EXPORT(divide_by_sums);
HWY_EXPORT(log_entries);
HWY_EXPORT(exp_entries);

void scale_to_one(Scale scale, double* table, size_t size, size_t cases, const TableRange& range) {
    HWY_DYNAMIC_DISPATCH(scale_cases)(scale, table, size, cases, range);
}

void divide_into(std::span<double> table, const double* numerator, size_t cases, const double* factor) {
    HWY_DYNAMIC_DISPATCH(divide_cases)(table.data(), table.size(), numerator, cases, factor);
}

void write_indicators(Scale scale, std::span<double> table, std::span<const double> states) {
    HWY_DYNAMIC_DISPATCH(indicate)(scale, table.data(), table.size(), states.data(), states.size());
}

void normalise_cases(std::span<double> table, size_t cases) {
    HWY_DYNAMIC_DISPATCH(divide_by_sums)(table.data(), table.size(), cases);
}

void take_logarithms(std::span<double> table) {
    HWY_DYNAMIC_DISPATCH(log_entries)(table.data(), table.size());
}

void take_exponentials(std::span<double> table) {
    HWY_DYNAMIC_DISPATCH(exp_entries)(table.data(), table.size());
}

}  // namespace cavity::tables
#endif

#include "cavity/factors/wide_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/factors/wide_table.simd.cc"
#include <hwy/foreach_target.h>

#include "cavity/factors/lane_semiring-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::factors::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

/// Handles `Rows` rows together, so that they share the loads and stores of the columns' messages.
template <Reduction R, Scale S, size_t Rows>
HWY_INLINE void contract_rows(size_t columns, const double* weights, const double* row_in, double* row_out,
                              const double* column_in, double* column_out) {
    using D = hn::CappedTag<double, 8>;
    using Ring = LaneSemiring<R, S, D>;
    using One = Semiring<R, S>;
    const D d;
    hn::Vec<D> sums[Rows];
    for (auto& sum : sums) sum = Ring::zero();
    size_t y = 0;
    for (; y + Ring::kLanes <= columns; y += Ring::kLanes) {
        const auto in = hn::LoadU(d, column_in + y);
        auto out = hn::LoadU(d, column_out + y);
        for (size_t x = 0; x < Rows; ++x) {
            const auto psi = hn::LoadU(d, weights + x * columns + y);
            sums[x] = Ring::mul_add(psi, in, sums[x]);
            out = Ring::mul_add(psi, hn::Set(d, row_in[x]), out);
        }
        hn::StoreU(out, d, column_out + y);
    }
    for (size_t x = 0; x < Rows; ++x) {
        double sum =
            hn::GetLane(R == Reduction::max ? hn::MaxOfLanes(d, sums[x]) : hn::SumOfLanes(d, sums[x]));
        for (size_t rest = y; rest < columns; ++rest) {
            const double psi = weights[x * columns + rest];
            sum = One::mul_add(psi, column_in[rest], sum);
            column_out[rest] = One::mul_add(psi, row_in[x], column_out[rest]);
        }
        row_out[x] = sum;
    }
}

template <Reduction R, Scale S>
void contract_wide(size_t rows, size_t columns, const double* weights, const double* in, double* out) {
    constexpr size_t kRows = 4;
    std::fill_n(out + rows, columns, zero_of(S));
    size_t x = 0;
    for (; x + kRows <= rows; x += kRows)
        contract_rows<R, S, kRows>(columns, weights + x * columns, in + x, out + x, in + rows, out + rows);
    for (; x < rows; ++x)
        contract_rows<R, S, 1>(columns, weights + x * columns, in + x, out + x, in + rows, out + rows);
}

void contract_wide_table(Reduction reduction, Scale scale, size_t rows, size_t columns, const double* weights,
                         const double* in, double* out) {
    const auto contract = reduction == Reduction::sum ? &contract_wide<Reduction::sum, Scale::linear>
                          : scale == Scale::log       ? &contract_wide<Reduction::max, Scale::log>
                                                      : &contract_wide<Reduction::max, Scale::linear>;
    contract(rows, columns, weights, in, out);
}

}  // namespace cavity::factors::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::factors {

HWY_EXPORT(contract_wide_table);

void wide_table_messages(Reduction reduction, Scale scale, size_t rows, size_t columns, const double* weights,
                         const double* in, double* out) {
    HWY_DYNAMIC_DISPATCH(contract_wide_table)(reduction, scale, rows, columns, weights, in, out);
}

}  // namespace cavity::factors
#endif

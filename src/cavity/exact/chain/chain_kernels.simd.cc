#include "cavity/exact/chain/chain_kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/exact/chain/chain_kernels.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/exact/chain/chain_rows-inl.h"
#include "cavity/exact/chain/chain_segments-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::exact::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;
using namespace factors::HWY_NAMESPACE;

namespace {

// A message is rescaled only when its largest entry leaves these bounds, which keeps that off most steps.
constexpr double kLowestPeak = 0x1p-64;
constexpr double kHighestPeak = 0x1p20;

constexpr hn::CappedTag<double, 8> kWide;
using WideVector = hn::Vec<decltype(kWide)>;

/// As in `LikelihoodRows::weights`.
HWY_INLINE WideVector likelihood_weights(WideVector logs) {
    const auto underflow = hn::IfThenElseZero(hn::Gt(logs, minus_infinity(kWide)), hn::Set(kWide, -1));
    return hn::IfThenElse(hn::Gt(logs, hn::Set(kWide, -708)), normal_double_exp(kWide, logs), underflow);
}

/// `read_rows` for rows narrower than a vector, with a row in each lane. It stops before invalid rows and
/// those that do not fill the lanes, and returns how many it has read.
template <size_t kStates>
size_t read_narrow_rows(const double* rows, size_t count, double* logs, double* weights, double* shifts) {
    constexpr auto d = kWide;
    size_t t = 0;
    for (; t + hn::Lanes(d) <= count; t += hn::Lanes(d)) {
        const WideVector none = minus_infinity(d);
        WideVector x[4] = {none, none, none, none}, w[4], top = none;
        if constexpr (kStates == 2) hn::LoadInterleaved2(d, rows + 2 * t, x[0], x[1]);
        if constexpr (kStates == 3) hn::LoadInterleaved3(d, rows + 3 * t, x[0], x[1], x[2]);
        if constexpr (kStates == 4) hn::LoadInterleaved4(d, rows + 4 * t, x[0], x[1], x[2], x[3]);
        auto valid = hn::FirstN(d, hn::Lanes(d));
        for (size_t i = 0; i < kStates; ++i) {
            x[i] = checked_logs(d, x[i], valid);
            top = hn::Max(top, x[i]);
        }
        if (!hn::AllTrue(d, valid)) break;
        const WideVector shift = hn::IfThenElseZero(hn::Gt(top, none), top);
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; ++i) {
            if (i < kStates) x[i] = hn::Sub(x[i], shift);
            w[i] = i < kStates ? likelihood_weights(x[i]) : hn::Zero(d);
        }
        hn::StoreU(shift, d, shifts + t);
        hn::StoreInterleaved4(x[0], x[1], x[2], x[3], d, logs + 4 * t);
        hn::StoreInterleaved4(w[0], w[1], w[2], w[3], d, weights + 4 * t);
    }
    return t;
}

template <size_t kTile>
struct TiledChainKernels {
    using R = ChainRows<kTile>;
    using V = typename R::V;
    static constexpr typename R::D d{};
    static constexpr size_t kLanes = R::kLanes;

    static bool read_rows(ChainShape shape, const double* rows, size_t count, double* logs, double* weights,
                          double* shifts, double* scratch) {
        const size_t width = R::width_of(shape);
        size_t first = 0;
        if (kTile == 4 && weights != nullptr && shape.states > 1) {
            constexpr std::array kReaders{read_narrow_rows<2>, read_narrow_rows<3>, read_narrow_rows<4>};
            first = kReaders[shape.states - 2](rows, count, logs, weights, shifts);
        }
        auto valid = hn::FirstN(d, kLanes);
        double registers[kTile];
        for (size_t t = first; t < count; ++t) {
            double* row = R::kFixedWidth ? registers : logs + t * width;
            R::read_logs(shape,
                         R::loadable(shape, rows + t * shape.states, rows + count * shape.states, scratch),
                         row, valid);
            shifts[t] = R::shift_to_zero(shape, row);
            if (R::kFixedWidth) R::copy(shape, row, logs + t * width);
        }
        for (size_t i = first * width; weights != nullptr && i < count * width; i += hn::Lanes(kWide))
            hn::StoreU(likelihood_weights(hn::LoadU(kWide, logs + i)), kWide, weights + i);
        return hn::AllTrue(d, valid);
    }

    static void unpad_rows(ChainShape shape, const double* padded, size_t count, double* rows) {
        const size_t width = R::width_of(shape);
        for (size_t t = 0; t < count; ++t, padded += width, rows += shape.states) {
            if ((count - t) * shape.states >= width) {
                R::copy(shape, padded, rows);  // The rows that follow overwrite the padding.
            } else {
                std::memmove(rows, padded, shape.states * sizeof(double));
            }
        }
    }

    static void pad_messages(ChainShape shape, const double* rows, size_t count, double* padded,
                             double* scratch) {
        const size_t width = R::width_of(shape);
        for (size_t t = 0; t < count; ++t, padded += width) {
            const double* row =
                R::loadable(shape, rows + t * shape.states, rows + count * shape.states, scratch);
            const V zero = R::splat(row[0] < 0 ? kLogZero : 0);
            for (size_t j = 0; j < width; j += kLanes)
                R::store(R::load_padded(shape, row, j, zero), padded + j);
        }
    }

    static void matrix_to_weights(ChainShape shape, double* matrix, double largest) {
        for (size_t i = 0; i < shape.width * shape.width; i += kLanes) {
            const V entry = R::load(matrix + i);
            const V raised = hn::Max(hn::Div(entry, R::splat(largest)), R::splat(kLeastFactor));
            R::store(hn::IfThenElseZero(hn::Gt(entry, hn::Zero(d)), raised), matrix + i);
        }
    }

    static void matrix_to_logs(ChainShape shape, double* matrix) {
        for (size_t i = 0; i < shape.width * shape.width; i += kLanes) {
            R::store(R::log(R::load(matrix + i)), matrix + i);
        }
    }

    static double message_from_logs(ChainShape shape, double* logs) {
        const double shift = R::shift_to_zero(shape, logs);
        const bool fits = R::in_range(shape, logs, kLogZero, kLogLeastInMessage);
        for (size_t j = 0; j < R::width_of(shape); j += kLanes) {
            R::store(fits ? R::exp(R::load(logs + j)) : hn::Sub(R::load(logs + j), R::splat(1)), logs + j);
        }
        return fits ? shift : shift + 1;
    }

    /// Normalises forward ⊗ likelihood ⊗ backward, and returns what it was divided by as e^first × second.
    static HWY_INLINE std::pair<double, double> join(ChainShape shape, const double* forward,
                                                     const double* weights, const double* logs,
                                                     const double* backward, double* out, double* scratch) {
        double registers[kTile];
        double* joint = R::kFixedWidth ? registers : scratch;
        for (size_t j = 0; j < R::width_of(shape); j += kLanes) {
            const V weight = hn::Max(R::load(weights + j), hn::Zero(d));
            R::store(hn::Mul(hn::Mul(R::load(forward + j), R::load(backward + j)), weight), joint + j);
        }
        double sum = R::total(shape, joint);
        double shift = 0;
        if (HWY_UNLIKELY(forward[0] < 0 || backward[0] < 0 || sum < kLeastInMessage)) {
            R::copy(shape, forward, scratch);
            shift = R::weigh_logs(shape, scratch, logs, scratch);
            shift += R::weigh_logs(shape, backward, scratch, scratch);
            for (size_t j = 0; j < R::width_of(shape); j += kLanes)
                R::store(R::exp(R::load(scratch + j)), joint + j);
            sum = R::total(shape, joint);
        }
        const V divisor = R::splat(std::max(sum, kLeastInMessage));  // An impossible row stays zero.
        for (size_t j = 0; j < R::width_of(shape); j += kLanes)
            R::store(hn::Div(R::load(joint + j), divisor), out + j);
        return {shift, sum};
    }

    static double posterior(ChainShape shape, const double* forward, LikelihoodRows rows,
                            const double* backward, double* out, double* scratch) {
        const auto [shift, sum] = join(shape, forward, rows.weights, rows.logs, backward, out, scratch);
        return rows.shifts[0] + shift + std::log(sum);
    }

    static size_t sum_sweep(ChainShape shape, const ChainSweep& given, double* scratch) {
        const ChainSweep sweep = given;
        const ChainRecords& records = sweep.records;
        const size_t width = R::width_of(shape);
        double registers[3 * kTile];
        double* message = R::kFixedWidth ? registers : scratch + width;
        double* weights = message + width;
        double* out = weights + width;
        R::copy(shape, sweep.message, message);
        LogScaleSum log_scale = *sweep.log_scale;
        size_t taken = 0;
        for (ptrdiff_t t = 0; taken < sweep.count; ++taken, t += sweep.direction) {
            const ptrdiff_t row = t * static_cast<ptrdiff_t>(width);
            R::prefetch(shape, sweep.rows.upcoming, t);
            R::prefetch(shape, records.upcoming, t);
            R::raise(shape, sweep.rows.weights + row, weights);
            R::template step<typename R::Sum>(shape, message, weights, sweep.matrix, out, nullptr);
            if (HWY_UNLIKELY(!R::in_range(shape, out, 0, kLeastInMessage))) break;
            if (records.history != nullptr) R::copy(shape, message, records.history + row);
            if (records.posteriors != nullptr) {
                join(shape, message, sweep.rows.weights + row, sweep.rows.logs + row, records.backward + row,
                     records.posteriors + row, scratch);
            } else {
                log_scale.add(sweep.rows.shifts[t] + sweep.matrix_shift);
            }
            R::copy(shape, out, message);
            if (HWY_LIKELY(R::peaks_within(shape, out, kLowestPeak, kHighestPeak))) continue;
            // By a power of two, which is exact. An impossible message is all zeros, and stays so.
            const int64_t biased =
                std::bit_cast<int64_t>(std::max(R::largest(R::peaks(shape, out)), kLeastInMessage)) >> 52;
            const V factor = R::splat(std::bit_cast<double>((2046 - biased) << 52));
            for (size_t j = 0; j < width; j += kLanes)
                R::store(hn::Mul(R::load(out + j), factor), message + j);
            log_scale.add(static_cast<double>(biased - 1023) * std::numbers::ln2);
        }
        R::copy(shape, message, sweep.message);
        *sweep.log_scale = log_scale;
        return taken;
    }

    static void log_sum_step(ChainShape shape, const ChainSweep& sweep, double* scratch) {
        double* sums = scratch + shape.width;
        sweep.log_scale->add(sweep.rows.shifts[0]);
        sweep.log_scale->add(R::weigh_logs(shape, sweep.message, sweep.rows.logs, scratch));
        R::log_product(shape, scratch, sweep.matrix, sweep.message, sums);
        for (size_t j = 0; j < R::width_of(shape); j += kLanes) {
            R::store(hn::Add(R::load(sweep.message + j), R::log(R::load(sums + j))), sweep.message + j);
        }
        sweep.log_scale->add(message_from_logs(shape, sweep.message));
    }

    static bool max_sweep(ChainShape shape, const ChainSweep& given, double* scratch) {
        const ChainSweep sweep = given;
        const size_t width = R::width_of(shape);
        double registers[3 * kTile];
        double* message = R::kFixedWidth ? registers : scratch + width;
        double* logs = message + width;
        double* out = logs + width;
        R::copy(shape, sweep.message, message);
        auto valid = hn::FirstN(d, kLanes);
        for (ptrdiff_t t = 0, end = sweep.direction * static_cast<ptrdiff_t>(sweep.count); t != end;
             t += sweep.direction) {
            const double* row =
                R::loadable(shape, sweep.rows.given + t * static_cast<ptrdiff_t>(shape.states),
                            sweep.rows.given_end, scratch);
            uint16_t* choices = sweep.records.choices != nullptr
                                    ? sweep.records.choices + t * static_cast<ptrdiff_t>(width)
                                    : nullptr;
            R::prefetch(shape, sweep.rows.upcoming, t);
            R::read_logs(shape, row, logs, valid);
            R::template step<typename R::Max>(shape, message, logs, sweep.matrix, out, choices);
            if (HWY_UNLIKELY(!R::peaks_within(shape, out, -kFarthestLogPeak, kFarthestLogPeak))) {
                // Large numbers may have rounded the differences away, so the step is taken again near zero.
                R::read_logs(shape, row, logs, valid);
                sweep.log_scale->add(R::shift_to_zero(shape, logs));
                R::template step<typename R::Max>(shape, message, logs, sweep.matrix, out, choices);
                sweep.log_scale->add(R::shift_to_zero(shape, out));
            }
            if (kTile == kMostSegmentStates && (sweep.step + t) % kChainStrip == 0)
                sweep.log_scale->add(R::shift_to_zero(shape, out));
            R::copy(shape, out, message);
        }
        R::copy(shape, message, sweep.message);
        return hn::AllTrue(d, valid);
    }

    /// P(x_t = i, x_{t+1} = j) is P(x_{t+1} = j) times the share of term i in the forward message to j.
    static V posterior_per_weight(const double* posterior, const double* weights) {
        return hn::Div(R::load(posterior), hn::Max(R::load(weights), R::splat(kLeastInMessage)));
    }

    static bool count_on_weights(ChainShape shape, const double* forward, LikelihoodRows rows,
                                 const double* matrix, const double* posterior, double* counts,
                                 double* scratch) {
        double* in = scratch;
        double* out = in + shape.width;
        if (forward[0] < 0) return false;
        R::raise(shape, rows.weights, in);
        R::template multiply<typename R::Sum>(shape, forward, in, in);
        R::template product<typename R::Sum>(shape, in, matrix, out);
        if (!R::in_range(shape, out, 0, kLeastInMessage)) return false;
        for (size_t j = 0; j < R::width_of(shape); j += kLanes) {
            const V factor = posterior_per_weight(posterior + j, out + j);
            for (size_t i = 0, at = R::column_start(shape, j); i < shape.states; ++i, at += kTile) {
                const V term = hn::Mul(R::splat(in[i]), R::load(matrix + at));
                R::store(hn::MulAdd(term, factor, R::load(counts + at)), counts + at);
            }
        }
        return true;
    }

    static void count_on_logs(ChainShape shape, const double* forward, LikelihoodRows rows,
                              const double* matrix, const double* posterior, double* counts,
                              double* scratch) {
        double* in = scratch;
        double* best = in + shape.width;
        double* sums = best + shape.width;
        R::weigh_logs(shape, forward, rows.logs, in);
        R::log_product(shape, in, matrix, best, sums);
        for (size_t j = 0; j < R::width_of(shape); j += kLanes) {
            const V factor = posterior_per_weight(posterior + j, sums + j);
            for (size_t i = 0, at = R::column_start(shape, j); i < shape.states; ++i, at += kTile) {
                const V gap = hn::Sub(hn::Add(R::splat(in[i]), R::load(matrix + at)), R::load(best + j));
                if (hn::AllFalse(d, hn::Gt(gap, R::splat(-708)))) continue;
                R::store(hn::MulAdd(R::exp(gap), factor, R::load(counts + at)), counts + at);
            }
        }
    }

    static ChainKernels table() {
        return {read_rows,
                unpad_rows,
                pad_messages,
                matrix_to_weights,
                matrix_to_logs,
                message_from_logs,
                sum_sweep,
                log_sum_step,
                kTile == kMostSegmentStates ? max_sweep_in_segments<max_sweep> : max_sweep,
                posterior,
                count_on_weights,
                count_on_logs};
    }
};

}  // namespace

void find_chain_kernels(size_t tile, ChainKernels* kernels) {
    *kernels = tile == 4   ? TiledChainKernels<4>::table()
               : tile == 8 ? TiledChainKernels<8>::table()
                           : TiledChainKernels<ChainShape::kWidestTile>::table();
}

}  // namespace cavity::exact::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::exact {

HWY_EXPORT(find_chain_kernels);

ChainKernels chain_kernels(ChainShape shape) {
    ChainKernels kernels{};
    HWY_DYNAMIC_DISPATCH(find_chain_kernels)(shape.tile(), &kernels);
    return kernels;
}

}  // namespace cavity::exact
#endif

#include "cavity/exact/chain_kernels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "cavity/base/limits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/exact/chain_kernels.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/exact/chain_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {
namespace {

// A message is rescaled only when its largest entry leaves these bounds, which keeps that off most steps.
constexpr double kLowestPeak = 0x1p-64;
constexpr double kHighestPeak = 0x1p20;
constexpr double kLowestLogPeak = -512;

void exponentiate(const double* logs, size_t count, double* weights) {
    const hn::CappedTag<double, 8> d;
    for (size_t i = 0; i < count; i += hn::Lanes(d)) {
        const auto log = hn::LoadU(d, logs + i);
        const auto weight = vector_exp(d, log);
        const auto underflows = hn::And(hn::Eq(weight, hn::Zero(d)), hn::Gt(log, minus_infinity(d)));
        hn::StoreU(hn::IfThenElse(underflows, hn::Set(d, -1), weight), d, weights + i);
    }
}

template <size_t kTile>
struct TiledChainKernels {
    using R = ChainRows<kTile>;
    using V = typename R::V;
    static constexpr typename R::D d{};
    static constexpr size_t kLanes = R::kLanes;

    static bool shift_rows(ChainShape shape, const double* rows, size_t count, double* logs, double* shifts,
                           double* scratch) {
        const size_t width = R::width_of(shape);
        auto valid = hn::FirstN(d, kLanes);
        for (size_t t = 0; t < count; ++t, logs += width) {
            const double* row = R::loadable_row(shape, rows, t, count, scratch);
            V peak = R::splat(-kMaxLogPotential);
            for (size_t j = 0; j < width; j += kLanes) {
                const V given = R::load_padded(shape, row, j, minus_infinity(d));
                valid = hn::And(valid, hn::Le(given, R::splat(kMaxLogPotential)));
                R::store(hn::IfThenElse(hn::Ge(given, R::splat(-kMaxLogPotential)), given, minus_infinity(d)),
                         logs + j);
                peak = hn::Max(peak, given);
            }
            peak = hn::MaxOfLanes(d, peak);
            for (size_t j = 0; j < width; j += kLanes) R::store(hn::Sub(R::load(logs + j), peak), logs + j);
            shifts[t] = hn::GetLane(peak);
        }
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
            const double* row = R::loadable_row(shape, rows, t, count, scratch);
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

    static void matrix_to_logs(ChainShape shape, double* matrix, double log_largest) {
        for (size_t i = 0; i < shape.width * shape.width; i += kLanes) {
            R::store(hn::Sub(R::log(R::load(matrix + i)), R::splat(log_largest)), matrix + i);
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

    static size_t sum_sweep(ChainShape shape, const ChainSweep& given, double* scratch) {
        const ChainSweep sweep = given;
        const size_t width = R::width_of(shape);
        double registers[3 * kTile];
        double* message = R::kFixedWidth ? registers : scratch;
        double* in = message + width;
        double* out = in + width;
        R::copy(shape, sweep.message, message);
        LogScaleSum log_scale = *sweep.log_scale;
        size_t taken = 0;
        for (ptrdiff_t t = 0; taken < sweep.count; ++taken, t += sweep.direction) {
            const ptrdiff_t row = t * static_cast<ptrdiff_t>(width);
            R::prefetch(shape, sweep.rows.upcoming, t);
            if (sweep.history != nullptr) R::copy(shape, message, sweep.history + row);
            R::weigh(shape, message, sweep.rows.weights + row, in);
            R::template product<typename R::Sum>(shape, in, sweep.matrix, out);
            if (HWY_UNLIKELY(!R::in_range(shape, out, 0, kLeastInMessage))) break;
            R::copy(shape, out, message);
            log_scale.add(sweep.rows.shifts[t] + sweep.matrix_shift);
            const V peaks = R::peaks(shape, out);
            if (HWY_LIKELY(!hn::AllFalse(d, hn::Ge(peaks, R::splat(kLowestPeak))) &&
                           hn::AllTrue(d, hn::Le(peaks, R::splat(kHighestPeak))))) {
                continue;
            }
            // By a power of two, which is exact. An impossible message is all zeros, and stays so.
            const int64_t biased = std::bit_cast<int64_t>(std::max(R::largest(peaks), kLeastInMessage)) >> 52;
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
        if (sweep.history != nullptr) R::copy(shape, sweep.message, sweep.history);
        sweep.log_scale->add(sweep.rows.shifts[0] + sweep.matrix_shift);
        sweep.log_scale->add(R::weigh_logs(shape, sweep.message, sweep.rows.logs, scratch));
        R::log_product(shape, scratch, sweep.matrix, sweep.message, sums);
        for (size_t j = 0; j < R::width_of(shape); j += kLanes) {
            R::store(hn::Add(R::load(sweep.message + j), R::log(R::load(sums + j))), sweep.message + j);
        }
        sweep.log_scale->add(message_from_logs(shape, sweep.message));
    }

    static void max_sweep(ChainShape shape, const ChainSweep& given, double* scratch) {
        const ChainSweep sweep = given;
        const size_t width = R::width_of(shape);
        double registers[2 * kTile];
        double* message = R::kFixedWidth ? registers : scratch;
        double* in = message + width;
        R::copy(shape, sweep.message, message);
        LogScaleSum log_scale = *sweep.log_scale;
        for (ptrdiff_t t = 0, end = sweep.direction * static_cast<ptrdiff_t>(sweep.count); t != end;
             t += sweep.direction) {
            const ptrdiff_t row = t * static_cast<ptrdiff_t>(width);
            for (size_t j = 0; j < width; j += kLanes) {
                R::store(hn::Add(R::load(message + j), R::load(sweep.rows.logs + row + j)), in + j);
            }
            R::prefetch(shape, sweep.rows.upcoming, t);
            R::template product<typename R::Max>(shape, in, sweep.matrix, message);
            if (sweep.choices != nullptr) R::choose(shape, in, sweep.matrix, message, sweep.choices + row);
            log_scale.add(sweep.rows.shifts[t] + sweep.matrix_shift);
            if (HWY_UNLIKELY(hn::AllTrue(d, hn::Lt(R::peaks(shape, message), R::splat(kLowestLogPeak))))) {
                log_scale.add(R::shift_to_zero(shape, message));
            }
        }
        R::copy(shape, message, sweep.message);
        *sweep.log_scale = log_scale;
    }

    static double posteriors(ChainShape shape, const double* forward, LikelihoodRows rows,
                             const double* backward, size_t count, double* out, double* scratch) {
        const size_t width = R::width_of(shape);
        double registers[kTile];
        double* joint = R::kFixedWidth ? registers : scratch;
        double sum = 0;
        double shift = 0;
        for (size_t row = 0; row < count * width; row += width) {
            for (size_t j = 0; j < width; j += kLanes) {
                const V weight = hn::Max(R::load(rows.weights + row + j), hn::Zero(d));
                R::store(hn::Mul(hn::Mul(R::load(forward + row + j), R::load(backward + row + j)), weight),
                         joint + j);
            }
            sum = R::total(shape, joint);
            shift = 0;
            if (HWY_UNLIKELY(forward[row] < 0 || backward[row] < 0 || sum < kLeastInMessage)) {
                shift = R::weigh_logs(shape, forward + row, rows.logs + row, scratch);
                shift += R::weigh_logs(shape, backward + row, scratch, scratch);
                for (size_t j = 0; j < width; j += kLanes) R::store(R::exp(R::load(scratch + j)), joint + j);
                sum = R::total(shape, joint);
            }
            const V divisor = R::splat(std::max(sum, kLeastInMessage));  // An impossible row stays zero.
            for (size_t j = 0; j < width; j += kLanes)
                R::store(hn::Div(R::load(joint + j), divisor), out + row + j);
        }
        return shift + std::log(sum);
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
        R::weigh(shape, forward, rows.weights, in);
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
        return {shift_rows,     unpad_rows,        pad_messages, exponentiate, matrix_to_weights,
                matrix_to_logs, message_from_logs, sum_sweep,    log_sum_step, max_sweep,
                posteriors,     count_on_weights,  count_on_logs};
    }
};

}  // namespace

void find_chain_kernels(size_t tile, ChainKernels* kernels) {
    *kernels = tile == 4   ? TiledChainKernels<4>::table()
               : tile == 8 ? TiledChainKernels<8>::table()
                           : TiledChainKernels<ChainShape::kWidestTile>::table();
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity {

HWY_EXPORT(find_chain_kernels);

ChainKernels chain_kernels(ChainShape shape) {
    ChainKernels kernels{};
    HWY_DYNAMIC_DISPATCH(find_chain_kernels)(shape.tile(), &kernels);
    return kernels;
}

}  // namespace cavity
#endif

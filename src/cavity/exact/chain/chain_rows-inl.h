#if defined(CAVITY_EXACT_CHAIN_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_EXACT_CHAIN_ROWS_INL_H
#undef CAVITY_EXACT_CHAIN_ROWS_INL_H
#else
#define CAVITY_EXACT_CHAIN_ROWS_INL_H
#endif

#include <algorithm>
#include <type_traits>

#include "cavity/base/limits.h"
#include "cavity/exact/chain/chain_kernels.h"
#include "cavity/factors/lane_semiring-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::exact::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;
using namespace factors::HWY_NAMESPACE;

// The ranges of chain_kernels.h. The exponents of the first and twice the second add up to more than -1022.
constexpr double kLeastInMessage = 0x1p-280;
constexpr double kLeastFactor = 0x1p-370;
constexpr double kLogLeastInMessage = -194;

/// The caller's log-likelihoods, with the lowest as -infinity. Clears a lane of `valid` for NaN or too much.
template <typename D>
HWY_INLINE hn::Vec<D> checked_logs(D d, hn::Vec<D> given, hn::Mask<D>& valid) {
    valid = hn::And(valid, hn::Le(given, hn::Set(d, kMaxLogPotential)));
    return hn::IfThenElse(hn::Ge(given, hn::Set(d, -kMaxLogPotential)), given, minus_infinity(d));
}

/// Arithmetic on the padded rows of a chain. Rows of one narrow tile have a fixed width, and stay in
/// registers.
template <size_t kTile>
struct ChainRows {
    using D = hn::CappedTag<double, kTile>;
    using V = hn::Vec<D>;
    using Sum = LaneSemiring<Reduction::sum, Scale::linear, D>;
    using Max = LaneSemiring<Reduction::max, Scale::log, D>;
    static constexpr D d{};
    static constexpr size_t kLanes = hn::MaxLanes(d);
    static constexpr bool kFixedWidth = kTile < ChainShape::kWidestTile;

    static HWY_INLINE size_t width_of(ChainShape shape) { return kFixedWidth ? kTile : shape.width; }
    static HWY_INLINE size_t height_of(ChainShape shape) {
        return kFixedWidth ? kTile : round_up(shape.states, 4);
    }
    /// Where the vector of a matrix's columns from `column` on starts in its first row. Rows are `kTile`
    /// apart.
    static HWY_INLINE size_t column_start(ChainShape shape, size_t column) {
        return column / kTile * kTile * width_of(shape) + column % kTile;
    }
    static HWY_INLINE V load(const double* place) { return hn::LoadU(d, place); }
    static HWY_INLINE void store(V value, double* place) { hn::StoreU(value, d, place); }
    static HWY_INLINE V splat(double value) { return hn::Set(d, value); }
    static HWY_INLINE V exp(V x) { return vector_exp(d, x); }
    static HWY_NOINLINE V log(V x) { return vector_log(d, x); }

    static HWY_INLINE void copy(ChainShape shape, const double* from, double* to) {
        for (size_t j = 0; j < width_of(shape); j += kLanes) store(load(from + j), to + j);
    }
    /// On integers, since the address may lie outside the array.
    static HWY_INLINE void prefetch(ChainShape shape, uintptr_t rows, ptrdiff_t row) {
        if (rows == 0) return;
        for (size_t j = 0; j < width_of(shape); j += 8) {
            const uintptr_t address = rows + (row * shape.states + j) * sizeof(double);
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
        }
    }
    /// An unpadded row of an array that stops at `end`, at a place from which a padded row can be loaded.
    static HWY_INLINE const double* loadable(ChainShape shape, const double* row, const double* end,
                                             double* scratch) {
        if (HWY_LIKELY(static_cast<size_t>(end - row) >= width_of(shape))) return row;
        std::copy_n(row, shape.states, scratch);
        return scratch;
    }
    static HWY_INLINE V load_padded(ChainShape shape, const double* row, size_t j, V padding) {
        const V states = hn::Add(hn::Iota(d, 0), splat(static_cast<int>(j)));
        return hn::IfThenElse(hn::Lt(states, splat(static_cast<int>(shape.states))), load(row + j), padding);
    }
    /// Pads and checks a loadable row of the caller's log-likelihoods.
    static HWY_INLINE void read_logs(ChainShape shape, const double* row, double* logs, hn::Mask<D>& valid) {
        for (size_t j = 0; j < width_of(shape); j += kLanes)
            store(checked_logs(d, load_padded(shape, row, j, minus_infinity(d)), valid), logs + j);
    }
    /// The largest of each lane.
    static HWY_INLINE V peaks(ChainShape shape, const double* row) {
        V peak = load(row);
        for (size_t j = kLanes; j < width_of(shape); j += kLanes) peak = hn::Max(peak, load(row + j));
        return peak;
    }
    static HWY_INLINE double largest(V lanes) { return hn::GetLane(hn::MaxOfLanes(d, lanes)); }
    static HWY_INLINE double total(ChainShape shape, const double* row) {
        V sum = load(row);
        for (size_t j = kLanes; j < width_of(shape); j += kLanes) sum = hn::Add(sum, load(row + j));
        return hn::GetLane(hn::SumOfLanes(d, sum));
    }
    /// Shifts logarithms so that the largest is 0, unless all are -infinity, and returns the shift.
    static HWY_INLINE double shift_to_zero(ChainShape shape, double* logs) {
        const V top = hn::MaxOfLanes(d, peaks(shape, logs));
        const V shift = hn::IfThenElseZero(hn::Gt(top, minus_infinity(d)), top);
        for (size_t j = 0; j < width_of(shape); j += kLanes) store(hn::Sub(load(logs + j), shift), logs + j);
        return hn::GetLane(shift);
    }
    /// Whether the largest entry lies within the bounds.
    static HWY_INLINE bool peaks_within(ChainShape shape, const double* row, double lowest, double highest) {
        const V peak = peaks(shape, row);
        return !hn::AllFalse(d, hn::Ge(peak, splat(lowest))) && hn::AllTrue(d, hn::Le(peak, splat(highest)));
    }

    static HWY_INLINE void raise(ChainShape shape, const double* weights, double* raised) {
        for (size_t j = 0; j < width_of(shape); j += kLanes) {
            const V weight = load(weights + j);
            store(hn::IfThenZeroElse(hn::Eq(weight, hn::Zero(d)), hn::Max(weight, splat(kLeastFactor))),
                  raised + j);
        }
    }
    template <typename Ring>
    static HWY_INLINE void multiply(ChainShape shape, const double* a, const double* b, double* out) {
        for (size_t j = 0; j < width_of(shape); j += kLanes)
            store(Ring::mul(load(a + j), load(b + j)), out + j);
    }
    /// in = message ⊗ likelihood as logarithms, from a message in either scale. Returns the shift that leaves
    /// the largest at 0.
    static double weigh_logs(ChainShape shape, const double* message, const double* logs, double* in) {
        const bool in_logs = message[0] < 0;
        for (size_t j = 0; j < width_of(shape); j += kLanes) {
            store(hn::Add(in_logs ? load(message + j) : log(load(message + j)), load(logs + j)), in + j);
        }
        return shift_to_zero(shape, in);
    }
    /// Whether each entry is `zero` or at least `least`.
    static HWY_INLINE bool in_range(ChainShape shape, const double* row, double zero, double least) {
        auto lost = hn::FirstN(d, 0);
        for (size_t j = 0; j < width_of(shape); j += kLanes) {
            const V entry = load(row + j);
            lost = hn::Or(lost, hn::And(hn::Gt(entry, splat(zero)), hn::Lt(entry, splat(least))));
        }
        return hn::AllFalse(d, lost);
    }

    /// out_j = ⊕_i in_i ⊗ matrix_ij. Each step waits for the last, so several partial sums hide the latency.
    template <typename Ring>
    static HWY_INLINE void product(ChainShape shape, const double* in, const double* matrix, double* out) {
        constexpr size_t kVectors = kTile / kLanes;
        constexpr size_t kWays = std::clamp<size_t>(8 / kVectors, 1, 4);
        for (size_t tile = 0; tile < width_of(shape); tile += kTile) {
            const double* columns = matrix + tile * width_of(shape);
            V sums[kWays * kVectors];
#pragma GCC unroll 16
            for (size_t k = 0; k < kWays * kVectors; ++k) {
                sums[k] = Ring::mul(splat(in[k / kVectors]), load(columns + k * kLanes));
            }
            for (size_t i = kWays; i < height_of(shape); i += kWays) {
#pragma GCC unroll 16
                for (size_t k = 0; k < kWays * kVectors; ++k) {
                    sums[k] = Ring::mul_add(splat(in[i + k / kVectors]),
                                            load(columns + i * kTile + k * kLanes), sums[k]);
                }
            }
#pragma GCC unroll 16
            for (size_t k = 0; k < kVectors; ++k) {
                V sum = sums[k];
                if constexpr (kWays >= 2) sum = Ring::add(sum, sums[kVectors + k]);
                if constexpr (kWays == 4)
                    sum = Ring::add(sum, Ring::add(sums[2 * kVectors + k], sums[3 * kVectors + k]));
                store(sum, out + tile + k * kLanes);
            }
        }
    }

    /// out = (message ⊗ row) × matrix, and for max-sum the choices if they are wanted. Overwrites `row`.
    template <typename Ring>
    static HWY_INLINE void step(ChainShape shape, const double* message, double* row, const double* matrix,
                                double* out, uint16_t* choices) {
        double weighted[4 * kTile];
        if constexpr (kTile == 4 && std::is_same_v<Ring, Sum>) {
            // With so few states the time is all latency, and the matrix can take the row before the message
            // is known.
            for (size_t i = 0; i < kTile * kTile; i += kLanes)
                store(Ring::mul(splat(row[i / kTile]), load(matrix + i)), weighted + i);
            copy(shape, message, row);  // Read as a whole vector, the message can stay in a register.
            matrix = weighted;
        } else {
            multiply<Ring>(shape, message, row, row);
        }
        product<Ring>(shape, row, matrix, out);
        if (choices != nullptr) choose(shape, row, matrix, out, choices);
    }

    /// The first i that gives `best`, the max-sum product, in each column.
    static HWY_INLINE void choose(ChainShape shape, const double* in, const double* matrix,
                                  const double* best, uint16_t* choices) {
        constexpr size_t kVectors = kTile / kLanes;
        const hn::RebindToUnsigned<D> words;
        const hn::Rebind<uint16_t, D> narrow;
        for (size_t tile = 0; tile < width_of(shape); tile += kTile) {
            const double* columns = matrix + tile * width_of(shape);
            auto index = hn::Set(words, height_of(shape) - 1);
            decltype(index) chosen[kVectors];
            for (auto& lanes : chosen) lanes = index;
            for (size_t i = height_of(shape) - 1; i-- > 0;) {
                index = hn::Sub(index, hn::Set(words, 1));
                for (size_t k = 0; k < kVectors; ++k) {
                    const V term = hn::Add(splat(in[i]), load(columns + i * kTile + k * kLanes));
                    const auto is_best = hn::Eq(term, load(best + tile + k * kLanes));
                    chosen[k] = hn::IfThenElse(hn::RebindMask(words, is_best), index, chosen[k]);
                }
            }
            for (size_t k = 0; k < kVectors; ++k)
                hn::StoreU(hn::TruncateTo(narrow, chosen[k]), narrow, choices + tile + k * kLanes);
        }
    }

    /// Σ_i e^(in_i + matrix_ij) as e^best_j × sums_j. Terms below e^-45 of the best are beneath rounding.
    static HWY_NOINLINE void log_product(ChainShape shape, const double* in, const double* matrix,
                                         double* best, double* sums) {
        product<Max>(shape, in, matrix, best);
        for (size_t j = 0; j < width_of(shape); j += kLanes) {
            const double* column = matrix + column_start(shape, j);
            V sum = hn::Zero(d);
            // A sparse row has terms in few lanes, so terms wait for one exponential until two need the same
            // lane.
            V waiting = minus_infinity(d);
            for (size_t i = 0; i < shape.states; ++i) {
                const V gap = hn::Sub(hn::Add(splat(in[i]), load(column + i * kTile)), load(best + j));
                const auto is_best = hn::Eq(gap, hn::Zero(d));
                const auto matters = hn::AndNot(is_best, hn::Gt(gap, splat(-45)));
                sum = hn::Add(sum, hn::IfThenElseZero(is_best, splat(1)));
                if (!hn::AllFalse(d, hn::And(matters, hn::Gt(waiting, minus_infinity(d))))) {
                    sum = hn::Add(sum, exp(waiting));
                    waiting = minus_infinity(d);
                }
                waiting = hn::IfThenElse(matters, gap, waiting);
            }
            store(hn::Add(sum, exp(waiting)), sums + j);
        }
    }
};

}  // namespace cavity::exact::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

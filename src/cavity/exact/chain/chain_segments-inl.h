// Max-sum on a chain of up to four states, with a segment of the steps in each lane.
//
// After each strip of steps the message is shifted so that its largest entry is exactly 0. Once the best
// paths from all states have merged, it therefore no longer depends on where it started, to the last bit. So
// every lane but the first starts from a guess. Then the strips are passed in order: one that began with the
// true message is adopted, and any other is taken again by the plain sweep. The result is that of the plain
// sweep, whatever the vector width. Where paths do not merge, guessing is seldom tried.

#if defined(CAVITY_EXACT_CHAIN_SEGMENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_EXACT_CHAIN_SEGMENTS_INL_H
#undef CAVITY_EXACT_CHAIN_SEGMENTS_INL_H
#else
#define CAVITY_EXACT_CHAIN_SEGMENTS_INL_H
#endif

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>

#include "cavity/exact/chain/chain_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::exact::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;
using namespace factors::HWY_NAMESPACE;

/// This is also the width of a padded row.
constexpr size_t kMostSegmentStates = 4;
/// A strip ends with a step whose number is a multiple of this.
constexpr size_t kChainStrip = 16;
/// Beyond this, the plain sweep shifts a message at once.
constexpr double kFarthestLogPeak = 4096;

using MaxSweep = bool (*)(ChainShape, const ChainSweep&, double* scratch);

#if HWY_MAX_BYTES >= 32  // Fewer than four lanes gain nothing.

/// One backward max-sum sweep, with a segment of its steps in each lane.
template <size_t kStates>
class SegmentSweep {
  public:
    static constexpr hn::CappedTag<double, 8> d{};
    static constexpr size_t kLanes = hn::MaxLanes(d);

    SegmentSweep(const ChainSweep& sweep, MaxSweep plain, double* scratch)
        : sweep_(sweep), plain_(plain), scratch_(scratch) {}

    /// False if a log-likelihood is NaN or too large.
    bool run() {
        constexpr size_t kRound = kChainStrip * kLanes;
        // A lane reads padded rows, which must not pass the end of the likelihoods.
        size_t taken = (sweep_.step + 1) % kChainStrip;
        if (taken < kMostSegmentStates - kStates) taken += kChainStrip;
        take_plainly(0, taken);
        while (sweep_.count - taken >= 3 * kRound && *sweep_.plain_sweeps == 0) {
            const size_t strips = std::min(kMostStrips, (sweep_.count - taken) / kRound);
            guess(taken, strips);
            if (3 * confirm(taken, strips) < strips * kLanes) *sweep_.plain_sweeps = kSweepsAfterFailure;
            taken += strips * kRound;
        }
        take_plainly(taken, sweep_.count - taken);
        return is_valid_;
    }

  private:
    using V = hn::Vec<decltype(d)>;
    using Words = hn::RebindToUnsigned<std::remove_const_t<decltype(d)>>;
    static constexpr size_t kMostStrips = 32;  ///< The most strips in one segment.
    static constexpr size_t kSweepsAfterFailure = 16;

    /// What the lanes found in one strip each.
    struct Strip {
        double message[kStates][kLanes];        ///< The message at the start of the strip.
        double shift[kLanes];                   ///< NaN where the plain sweep would have done more.
        uint64_t choices[kChainStrip][kLanes];  ///< Four 16-bit numbers each.
    };

    /// The `k`-th vector of the lanes' padded rows, laid end to end.
    template <typename D>
    static HWY_INLINE hn::Vec<D> load_joined(D part, const double* rows, ptrdiff_t apart, ptrdiff_t k) {
        if constexpr (hn::MaxLanes(part) == kMostSegmentStates) {
            return hn::LoadU(part, rows + k * apart);
        } else {
            const hn::Half<D> half;
            return hn::Combine(part, load_joined(half, rows, apart, 2 * k + 1),
                               load_joined(half, rows, apart, 2 * k));
        }
    }

    /// A vector for each state, from rows that lie `apart`.
    static HWY_INLINE void load_states(const double* rows, ptrdiff_t apart, V* states) {
        V even[2], odd[2];
        for (ptrdiff_t k = 0; k < 2; ++k) {
            const V low = load_joined(d, rows, apart, 2 * k), high = load_joined(d, rows, apart, 2 * k + 1);
            even[k] = hn::ConcatEven(d, high, low);
            odd[k] = hn::ConcatOdd(d, high, low);
        }
        states[0] = hn::ConcatEven(d, even[1], even[0]);
        states[1] = hn::ConcatEven(d, odd[1], odd[0]);
        states[2] = hn::ConcatOdd(d, even[1], even[0]);
        states[3] = hn::ConcatOdd(d, odd[1], odd[0]);
    }

    /// message = `in` × matrix. Returns the choices.
    static HWY_INLINE hn::Vec<Words> multiply(const V* in, const double* matrix, V* message) {
        auto choices = hn::Zero(Words());
#pragma GCC unroll 4
        for (size_t j = 0; j < kStates; ++j) {
            auto choice = hn::Zero(Words());
            message[j] = hn::Add(in[0], hn::Set(d, matrix[j]));
#pragma GCC unroll 4
            for (size_t i = 1; i < kStates; ++i) {
                const V term = hn::Add(in[i], hn::Set(d, matrix[i * kMostSegmentStates + j]));
                const auto is_better = hn::RebindMask(Words(), hn::Gt(term, message[j]));
                choice = hn::IfThenElse(is_better, hn::Set(Words(), i << (16 * j)), choice);
                message[j] = hn::Max(message[j], term);
            }
            choices = hn::Or(choices, choice);
        }
        return choices;
    }

    HWY_NOINLINE void guess(size_t first, size_t strips) {
        const ChainSweep sweep = sweep_.part(ChainShape(kStates), first, 0);
        const auto apart = -static_cast<ptrdiff_t>(strips * kChainStrip * kStates);
        V message[kStates], in[kMostSegmentStates];
        for (size_t i = 0; i < kStates; ++i)
            message[i] = hn::IfThenElseZero(hn::FirstN(d, 1), hn::Set(d, sweep.message[i]));
        ptrdiff_t t = 0;
        for (Strip& strip : std::span(strips_).first(strips + 1)) {
            for (size_t i = 0; i < kStates; ++i) hn::StoreU(message[i], d, strip.message[i]);
            if (&strip == &strips_[strips]) break;
            auto is_plain = hn::FirstN(d, kLanes);
            V peak = hn::Zero(d);
            for (uint64_t* choices : strip.choices) {
                for (ptrdiff_t row = 0; row < ptrdiff_t{kLanes}; row += 2)
                    ChainRows<kMostSegmentStates>::prefetch(ChainShape(kStates), sweep.rows.upcoming,
                                                            t * ptrdiff_t{kLanes} - row);
                load_states(sweep.rows.given + t-- * ptrdiff_t{kStates}, apart, in);
                for (size_t i = 0; i < kStates; ++i)
                    in[i] = hn::Add(message[i], checked_logs(d, in[i], is_plain));
                hn::StoreU(multiply(in, sweep.matrix, message), Words(), choices);
                peak = message[0];
                for (size_t i = 1; i < kStates; ++i) peak = hn::Max(peak, message[i]);
                is_plain = hn::And(is_plain, hn::Le(hn::Abs(peak), hn::Set(d, kFarthestLogPeak)));
            }
            hn::StoreU(hn::IfThenElse(is_plain, peak, hn::Set(d, NAN)), d, strip.shift);
            for (V& entry : message) entry = hn::IfThenElseZero(is_plain, hn::Sub(entry, peak));
        }
    }

    /// Returns how many strips were adopted.
    size_t confirm(size_t first, size_t strips) {
        static_assert(std::endian::native == std::endian::little);
        double* message = sweep_.message;
        size_t adopted = 0;
        for (size_t lane = 0; lane < kLanes; ++lane) {
            for (size_t k = 0; k < strips; ++k, first += kChainStrip) {
                const Strip& strip = strips_[k];
                bool is_true = !std::isnan(strip.shift[lane]);
                for (size_t i = 0; i < kStates; ++i) is_true &= strip.message[i][lane] == message[i];
                if (!is_true) {
                    take_plainly(first, kChainStrip);
                    continue;
                }
                ++adopted;
                sweep_.log_scale->add(strip.shift[lane]);
                for (size_t i = 0; i < kStates; ++i) message[i] = strips_[k + 1].message[i][lane];
                uint16_t* choices = sweep_.records.choices;
                for (size_t t = 0; choices != nullptr && t < kChainStrip; ++t)
                    std::memcpy(choices - (first + t) * kMostSegmentStates, &strip.choices[t][lane],
                                sizeof(uint64_t));
            }
        }
        return adopted;
    }

    void take_plainly(size_t first, size_t count) {
        const ChainShape shape(kStates);
        if (count > 0) is_valid_ &= plain_(shape, sweep_.part(shape, first, count), scratch_);
    }

    const ChainSweep& sweep_;
    MaxSweep plain_;
    double* scratch_;
    bool is_valid_ = true;
    Strip strips_[kMostStrips + 1];
};

#endif

/// As `ChainKernels::max_sweep`, with the same result as `kPlain`.
template <MaxSweep kPlain>
bool max_sweep_in_segments(ChainShape shape, const ChainSweep& sweep, double* scratch) {
#if HWY_MAX_BYTES >= 32
    if (*sweep.plain_sweeps > 0) {
        --*sweep.plain_sweeps;
    } else if (sweep.direction < 0 && sweep.count >= 16 * kChainStrip) {
        if (shape.states == 2) return SegmentSweep<2>(sweep, kPlain, scratch).run();
        if (shape.states == 3) return SegmentSweep<3>(sweep, kPlain, scratch).run();
        if (shape.states == 4) return SegmentSweep<4>(sweep, kPlain, scratch).run();
    }
#endif
    return kPlain(shape, sweep, scratch);
}

}  // namespace cavity::exact::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Loading, normalising and storing a message in each lane of a vector.

#if defined(CAVITY_LOOPY_PACKED_MESSAGES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_LOOPY_PACKED_MESSAGES_INL_H
#undef CAVITY_LOOPY_PACKED_MESSAGES_INL_H
#else
#define CAVITY_LOOPY_PACKED_MESSAGES_INL_H
#endif

#include "cavity/base/transpose-inl.h"
#include "cavity/factors/lane_semiring-inl.h"
#include "cavity/loopy/routes.h"
#include "cavity/loopy/sweep.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::loopy::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;
using namespace factors::HWY_NAMESPACE;

/// A number of states that the compiler knows, so that a message stays in registers.
using TwoStates = std::integral_constant<State, 2>;

/// The vector twin of `PackedArray`. `states` is a `State` or `TwoStates`.
template <Reduction R, Scale S, typename Number>
struct PackedMessages {
    using T = Number;
    using D = hn::CappedTag<T, kBlockWidth>;
    using V = hn::Vec<D>;
    using Ring = LaneSemiring<R, S, D>;
    using Range = WeightRange<T, S>;
    static constexpr size_t kLanes = Ring::kLanes;
    static constexpr bool kLog = S == Scale::log;

    static HWY_INLINE void unpack_pair(V packed, V* message) {
        if constexpr (kLog) {
            message[0] = hn::Min(hn::Neg(packed), Ring::one());
            message[1] = hn::Min(packed, Ring::one());
        } else {
            const auto first_is_smaller = hn::Lt(packed, hn::Zero(D()));
            message[0] = hn::IfThenElse(first_is_smaller, hn::Neg(packed), Ring::one());
            message[1] = hn::IfThenElse(first_is_smaller, Ring::one(), packed);
        }
    }

    template <typename States>
    static HWY_INLINE void load(const T* source, States states, V* message) {
        if (states == 2) return unpack_pair(hn::Load(D(), source), message);
        for (State x = 0; x < states; ++x) message[x] = hn::Load(D(), source + x * kBlockWidth);
    }

    /// The message must be normalised.
    template <typename States>
    static HWY_INLINE void store(const V* message, States states, T* target) {
        if (states == 2) {
            const V difference = hn::Sub(message[1], message[0]);
            const V smaller = hn::Min(message[0], message[1]);
            return hn::Store(kLog ? difference : hn::CopySignToAbs(smaller, hn::Neg(difference)), D(),
                             target);
        }
        for (State x = 0; x < states; ++x) hn::Store(message[x], D(), target + x * kBlockWidth);
    }

    /// The same pair for a transposed layout, whose row of messages starts at `row`.
    static HWY_INLINE void load_transposed(const T* row, size_t lane, State states, V* message) {
        if (states == 3 || states == 4) {
            V fourth;
            hn::LoadInterleaved4(D(), row + 4 * lane, message[0], message[1], message[2], fourth);
            if (states == 4) message[3] = fourth;
            return;
        }
        Transposer<D, Address>::load(row, offsets_in_row(states).data() + lane, states, message);
    }
    static HWY_INLINE void store_transposed(const V* message, State states, T* row, size_t lane) {
        if (states == 3 || states == 4)
            return hn::StoreInterleaved4(message[0], message[1], message[2], message[states - 1], D(),
                                         row + 4 * lane);
        Transposer<D, Address>::store(message, states, row, offsets_in_row(states).data() + lane);
    }
    static HWY_INLINE std::array<Address, kBlockWidth> offsets_in_row(State states) {
        std::array<Address, kBlockWidth> offsets;
        const auto length = static_cast<Address>(stored_length(states, true));
        for (Address lane = 0; lane < Address{kBlockWidth}; ++lane) offsets[lane] = lane * length;
        return offsets;
    }

    static constexpr size_t kLine = 64 / sizeof(T);

    /// Numbers that are not const are prefetched for writing, which takes them from the other cores early.
    template <typename Entry>
    static HWY_INLINE void prefetch_numbers(Entry* first, size_t count) {
        constexpr int kWrites = std::is_const_v<Entry> ? 0 : 1;
        for (size_t i = 0; i < count; i += kLine) __builtin_prefetch(first + i, kWrites);
    }
    /// How many blocks ahead to prefetch, if each reads this many rows.
    static size_t blocks_ahead(size_t rows) { return 1 + 32 / (rows + 1); }

    /// An array of messages to fetch from.
    struct Source {
        HWY_INLINE Source(const PackedArray& array, const Layout& layout)
            : messages(array.data<T>()),
              is_transposed(layout.is_transposed),
              exceeds_cache(layout.exceeds_cache) {}

        /// Asks for the messages along a route, which a later block will fetch.
        HWY_INLINE void prefetch(Route route, State states) const {
            const size_t length = stored_length(states, is_transposed);
            if (route.is_runs()) {
                // The block before has read the earlier runs' rows.
                const T* last = messages + route.run_base(route.run_count() - 1) + kBlockWidth - 1;
                return prefetch_numbers(last, length * kBlockWidth);
            }
            const Address* addresses = route.addresses();
            const size_t span = is_transposed ? length : length * kBlockWidth;
            for (size_t x = 0; x < span; x += is_transposed ? kLine : kBlockWidth) {
                for (size_t i = 0; i < kBlockWidth; ++i) __builtin_prefetch(messages + addresses[i] + x);
            }
            if (!is_transposed || kLine % length == 0) return;  // No message ends in a further line.
            for (size_t i = 0; i < kBlockWidth; ++i) __builtin_prefetch(messages + addresses[i] + length - 1);
        }

        const T* messages;
        bool is_transposed, exceeds_cache;
    };

    /// Asks for the messages of a later block one at a time, so that they arrive while this block computes.
    class LookAhead {
      public:
        LookAhead() = default;
        HWY_INLINE LookAhead(Route route, T* sent, size_t messages)
            : route_(route), sent_(sent), incoming_(messages), outgoing_(messages) {}

        HWY_INLINE void next_incoming(const Source& from, State states) {
            if (incoming_ == 0) return;
            --incoming_;
            from.prefetch(route_, states);
            route_ = route_.next();
        }
        HWY_INLINE void next_outgoing(size_t length) {
            if (outgoing_ == 0) return;
            --outgoing_;
            prefetch_numbers(sent_, length * kBlockWidth);
            sent_ += length * kBlockWidth;
        }

      private:
        Route route_{nullptr};
        T* sent_ = nullptr;
        size_t incoming_ = 0, outgoing_ = 0;
    };

    /// Loads the messages that lanes `lane` to `lane + kLanes` receive along a route.
    template <typename States>
    static HWY_INLINE void fetch(const Source& from, Route route, size_t lane, States states,
                                 V* HWY_RESTRICT message) {
        const T* messages = from.messages;
        if (states != 2 && from.is_transposed) {
            return Transposer<D, Address>::load(messages, route.addresses() + lane, states, message);
        }
        const D d;
        const size_t length = packed_length(states);
        if constexpr (kLanes == 1) {
            const T* source = messages + route.address(lane);
            for (size_t x = 0; x < length; ++x) message[x] = hn::LoadU(d, source + x * kBlockWidth);
        } else if (route.is_runs()) {
            // Two runs are usual, as the lanes of a block straddle two blocks of the sender.
            const size_t runs = route.run_count();
            const auto lanes_before = [&](size_t run) HWY_ATTR {
                const size_t first = route.run_first_lane(run);
                return hn::FirstN(d, kLanes < kBlockWidth ? first - std::min(first, lane) : first);
            };
            const size_t second = runs > 1 ? 1 : 0;
            const T* head = messages + route.run_base(0) + lane;
            const T* rest = messages + route.run_base(second) + lane;
            auto earlier = lanes_before(second);
            for (size_t x = 0; x < length; ++x)
                message[x] = hn::IfThenElse(earlier, hn::LoadU(d, head + x * kBlockWidth),
                                            hn::LoadU(d, rest + x * kBlockWidth));
            for (size_t run = 2; run < runs; ++run) {
                earlier = lanes_before(run);
                rest = messages + route.run_base(run) + lane;
                for (size_t x = 0; x < length; ++x)
                    message[x] = hn::IfThenElse(earlier, message[x], hn::LoadU(d, rest + x * kBlockWidth));
            }
        } else {
            const auto addresses = hn::LoadU(hn::Rebind<Address, D>(), route.addresses() + lane);
            for (size_t x = 0; x < length; ++x) {
                if constexpr (sizeof(T) == sizeof(Address)) {
                    message[x] = hn::GatherIndex(d, messages + x * kBlockWidth, addresses);
                } else {
                    message[x] = hn::GatherIndex(d, messages + x * kBlockWidth,
                                                 hn::PromoteTo(hn::RebindToSigned<D>(), addresses));
                }
            }
        }
        if (states == 2) unpack_pair(message[0], message);
    }

    static HWY_INLINE V floor() { return hn::Set(D(), Range::kFloor); }

    /// Lifts entries to the floor and divides them by the largest, which must not be below it.
    class Scaler {
      public:
        HWY_INLINE explicit Scaler(V largest)
            : inverse_(Ring::div(Ring::one(), largest)),
              lowest_(hn::Max(floor(), Ring::mul(floor(), inverse_))) {}
        HWY_INLINE V operator()(V entry) const { return hn::Max(Ring::mul(entry, inverse_), lowest_); }

      private:
        V inverse_, lowest_;
    };

    /// Returns the divisor.
    template <typename States>
    static HWY_INLINE V normalise(V* message, States states) {
        V largest = floor();
        for (State x = 0; x < states; ++x) largest = hn::Max(largest, message[x]);
        const Scaler scale(largest);
        for (State x = 0; x < states; ++x) message[x] = scale(message[x]);
        return largest;
    }

    /// Normalises and stores. `largest` is the largest entry, or the floor.
    template <typename States>
    static HWY_INLINE void store_scaled(const V* message, States states, V largest, T* target) {
        if (!kLog && states == 2) {
            const V ratio = hn::Div(hn::Max(hn::Min(message[0], message[1]), floor()), largest);
            return hn::Store(hn::CopySignToAbs(hn::Max(ratio, floor()), hn::Sub(message[0], message[1])), D(),
                             target);
        }
        const Scaler scale(largest);
        if (states == 2) return hn::Store(hn::Sub(scale(message[1]), scale(message[0])), D(), target);
        for (State x = 0; x < states; ++x) hn::Store(scale(message[x]), D(), target + x * kBlockWidth);
    }

    template <typename States>
    static HWY_INLINE V dot(const V* a, const V* b, States states) {
        V total = Ring::mul(a[0], b[0]);
        for (State x = 1; x < states; ++x) total = Ring::mul_add(a[x], b[x], total);
        return total;
    }

    /// |e^(a + shift) - e^(b + shift)| to first order in a - b, and at most e.
    static HWY_NOINLINE V distance_of_logs(V a, V b, V shift) {
        const V one = hn::Set(D(), 1);
        return hn::Mul(vector_exp(D(), hn::Min(hn::Add(hn::Max(a, b), shift), one)),
                       hn::Min(hn::Abs(hn::Sub(a, b)), one));
    }

    static V* scratch(size_t count) { return static_cast<V*>(sweep_scratch(count * sizeof(V))); }

    /// A `SweepReport` in the making. Lanes past the end of a block hold anything, and are left out.
    class Tally {
      public:
        HWY_INLINE Tally() {}
        HWY_INLINE void select(size_t lanes) { live_ = hn::FirstN(D(), std::min(lanes, kLanes)); }

        HWY_INLINE void select_bits(uint32_t lanes) {
            const uint8_t bytes[8] = {static_cast<uint8_t>(lanes), static_cast<uint8_t>(lanes >> 8)};
            live_ = hn::LoadMaskBits(D(), bytes);
        }
        HWY_INLINE hn::Mask<D> live() const { return live_; }

        /// Returns the residuals.
        HWY_INLINE V note_change(V change, V weighted) {
            weighted = hn::IfThenElseZero(live_, hn::Min(weighted, hn::Set(D(), 1)));
            change_ = hn::Max(change_, hn::IfThenElseZero(live_, change));
            residual_ = hn::Max(residual_, weighted);
            residual_sum_ = hn::Add(residual_sum_, weighted);
            return weighted;
        }
        HWY_INLINE void note_growth(V excess) {
            growth_ = hn::Max(growth_, hn::IfThenElseZero(live_, excess));
        }
        HWY_INLINE void note_normaliser(V z) {
            if constexpr (!kLog) least_ = hn::IfThenElse(live_, hn::Min(least_, z), least_);
        }
        HWY_INLINE void add_to_log_z(V weight, double sign) {
            log_z_ += sign * sum_of_logs(hn::IfThenElse(live_, weight, Ring::one()));
        }

        HWY_INLINE SweepReport report() const {
            return {hn::GetLane(hn::MaxOfLanes(D(), change_)),
                    hn::GetLane(hn::MaxOfLanes(D(), residual_)),
                    hn::GetLane(hn::SumOfLanes(D(), residual_sum_)),
                    hn::GetLane(hn::MaxOfLanes(D(), growth_)) > 0,
                    hn::GetLane(hn::MinOfLanes(D(), least_)) < Range::kLeastNormaliser,
                    log_z_};
        }

      private:
        static HWY_NOINLINE double sum_of_logs(V weights) {
            return hn::GetLane(hn::SumOfLanes(D(), kLog ? weights : vector_log(D(), weights)));
        }

        V change_ = hn::Zero(D());
        V residual_ = hn::Zero(D());
        V residual_sum_ = hn::Zero(D());
        V growth_ = hn::Zero(D());
        V least_ = hn::Set(D(), 1);
        hn::Mask<D> live_ = hn::FirstN(D(), 0);
        double log_z_ = 0;
    };
};

}  // namespace cavity::loopy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

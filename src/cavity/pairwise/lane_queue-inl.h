#if defined(CAVITY_PAIRWISE_LANE_QUEUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_PAIRWISE_LANE_QUEUE_INL_H
#undef CAVITY_PAIRWISE_LANE_QUEUE_INL_H
#else
#define CAVITY_PAIRWISE_LANE_QUEUE_INL_H
#endif

#include "cavity/base/known_size.h"
#include "cavity/base/transpose-inl.h"
#include "cavity/factors/lane_semiring-inl.h"
#include "cavity/factors/messages-inl.h"
#include "cavity/pairwise/field_values.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::pairwise::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;
using namespace factors::HWY_NAMESPACE;

/// Gathers Potts or truncated messages until there is one for each lane, and then sends them together.
template <typename T, typename Stride>
class LaneQueue {
    using D = hn::CappedTag<T, 16>;
    using V = hn::Vec<D>;
    using Ring = LaneSemiring<Reduction::max, Scale::log, D>;
    static constexpr size_t kLanes = Ring::kLanes;

  public:
    struct Batch {
        FieldValues<T>& values;
        T* room;  ///< The senders' rows, and then three blocks of vectors.
        PassSums sums;
        size_t targets[kLanes];
        uint32_t costs[kLanes];
    };

    /// The numbers that a batch's room must hold.
    static size_t room_for(size_t stride) { return 4 * kLanes * stride; }

    /// The batch lies apart, so that the queue itself can stay in registers.
    explicit LaneQueue(Batch& batch) : batch_(batch), rows_(batch.room) {}

    /// Returns the row into which the sender must write what it has heard, before the next call.
    HWY_INLINE T* add(Field::Link link, Stride stride) {
        if (HWY_UNLIKELY(count_ == kLanes || link.kind != kind_)) {
            flush();
            kind_ = link.kind;
        }
        batch_.targets[count_] = link.edge * stride;
        batch_.costs[count_] = link.cost;
        return rows_ + count_++ * stride;
    }

    HWY_INLINE void flush() {
        if (count_ > 0) send(batch_, kind_, std::exchange(count_, 0));
    }

  private:
    static HWY_NOINLINE HWY_FLATTEN void send(Batch& batch, PotentialKind kind, size_t count) {
        const D d;
        const Field& field = batch.values.field;
        const size_t stride = field.stride;
        // The rules unroll for a short row, whose padding they take for states that are ruled out.
        State states = field.states;
        if constexpr (kIsKnownSize<Stride>) states = Stride();
        size_t sources[kLanes];
        T near[kLanes], far[kLanes];
        for (size_t lane = 0; lane < kLanes; ++lane) {
            const size_t sender = lane < count ? lane : 0;  // Idle lanes repeat the first.
            sources[lane] = sender * stride;
            batch.targets[lane] = batch.targets[sender];
            near[lane] = batch.values.weights[batch.costs[sender]].near;
            far[lane] = batch.values.weights[batch.costs[sender]].far;
        }
        factors::MessageRule rule;
        rule.kind = kind;
        rule.shape = {&states, 1};
        rule.window = field.widest_window;
        V* const in = reinterpret_cast<V*>(batch.room) + stride;
        V* const out = in + stride;
        Transposer<D, size_t>::load(batch.room, sources, states, in);
        pair_message<Ring>(rule, hn::LoadU(d, near), hn::LoadU(d, far), in, out, out + stride);

        const V largest = largest_of<Ring>(states, out);
        V least = hn::Zero(d);
        for (State x = 0; x < states; ++x) {
            out[x] = hn::Sub(out[x], largest);
            least = hn::Min(least, out[x]);
        }
        Transposer<D, size_t>::store(out, states, batch.values.messages.data(), batch.targets);
        const auto is_busy = hn::FirstN(d, count);
        batch.sums += {hn::GetLane(hn::SumOfLanes(d, hn::IfThenElseZero(is_busy, largest))),
                       -hn::GetLane(hn::SumOfLanes(d, hn::IfThenElseZero(is_busy, least)))};
    }

    Batch& batch_;
    T* const rows_;
    size_t count_ = 0;
    PotentialKind kind_ = PotentialKind::potts;
};

}  // namespace cavity::pairwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

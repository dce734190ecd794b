// The variables' half of a sweep:  n_{i→a}(x) = prior_i(x) Π_{b ≠ a} m_{b→i}(x),
// as the product of the messages before a and of those after it.
//
// The double loop (Heskes, Albers and Kappen, 2003) replaces the concave part of the Bethe free energy by its
// tangent at an anchor belief, and sweeps on the convex rest before it moves the anchor. For a variable of
// degree d whose plain belief is b, that multiplies each n by (anchor / b)^(1 - 1/d). Its fixed points are
// those of BP.

#if defined(CAVITY_LOOPY_VARIABLE_SWEEP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_LOOPY_VARIABLE_SWEEP_INL_H
#undef CAVITY_LOOPY_VARIABLE_SWEEP_INL_H
#else
#define CAVITY_LOOPY_VARIABLE_SWEEP_INL_H
#endif

#include "cavity/loopy/hub.h"
#include "cavity/loopy/packed_messages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::loopy::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;
using namespace factors::HWY_NAMESPACE;

template <typename M>
class VariableSweep {
    using T = typename M::T;
    using V = typename M::V;
    using Ring = typename M::Ring;
    using Tally = typename M::Tally;
    using LookAhead = typename M::LookAhead;

  public:
    static SweepReport run(const MessageArrays& arrays, Layout::Piece piece) {
        const auto blocks =
            std::span(arrays.layout->variable_blocks).subspan(piece.begin, piece.end - piece.begin);
        const Pointers pointers{arrays.layout->variable_routes.data(),
                                {*arrays.to_variables, *arrays.layout},
                                arrays.to_factors->data<T>(),
                                arrays.beliefs ? arrays.beliefs->data<T>() : nullptr,
                                arrays.anchors ? arrays.anchors->data<T>() : nullptr,
                                arrays.moves_anchors};
        size_t scratch_size = 0;
        for (const auto& block : blocks)
            scratch_size = std::max(scratch_size, (2 * size_t{block.degree} + 2) * block.states);
        V* scratch = M::scratch(scratch_size);
        Tally tally;
        const T* priors = arrays.priors->data<T>();
        const auto* last = &arrays.layout->variable_blocks.back();
        const size_t ahead = M::blocks_ahead(blocks[0].degree * packed_length(blocks[0].states));
        for (const auto& block : blocks) {
            if (block.is_hub) continue;
            LookAhead later;
            if (pointers.to_variables.exceeds_cache && static_cast<size_t>(last - &block) >= ahead) {
                if (const auto& other = (&block)[ahead]; other.states == block.states)
                    later = {Route(pointers.routes + other.first_route), pointers.to_factors + other.sent,
                             other.degree};
            }
            update_lanes(pointers, block, priors + block.prior, scratch, later, tally);
        }
        SweepReport report = tally.report();
        for (const auto& block : blocks) {
            if (block.is_hub) report.merge(update_hub(pointers, block, *arrays.priors, scratch));
        }
        return report;
    }

  private:
    /// A running product is normalised after this many messages, so that a hub does not underflow.
    static constexpr size_t kStretch = 8;

    struct Pointers {
        const Address* routes;
        typename M::Source to_variables;
        T* to_factors;
        T* beliefs;
        T* anchors;
        bool moves_anchors;
    };

    static HWY_INLINE void update_lanes(const Pointers& pointers, const Layout::VariableBlock& block,
                                        const T* prior, V* scratch, LookAhead later, Tally& tally) {
        for (size_t lane = 0; lane < block.lanes; lane += M::kLanes) {
            tally.select(block.lanes - lane);
            if (block.states == 2) {
                V running[2], message[2];
                update(pointers, block, prior, lane, TwoStates(), running, message, scratch, later, tally);
            } else {
                update(pointers, block, prior, lane, block.states, scratch, scratch + block.states,
                       scratch + 2 * block.states, later, tally);
            }
        }
    }

    static HWY_NOINLINE SweepReport update_hub(const Pointers pointers, Layout::VariableBlock block,
                                               const PackedArray& priors, V* scratch) {
        const bool measuring = pointers.beliefs != nullptr;
        const HubLanes hub(priors, block.prior, logs_heard(pointers, block, scratch), measuring);
        if (measuring) {
            block.lanes = 1;
            block.degree = 0;
        }
        Tally tally;
        update_lanes(pointers, block, hub.priors.data<T>(), scratch, {}, tally);
        SweepReport report = tally.report();
        if (measuring) report.log_z += hub.log_divisor;
        return report;
    }

    /// What `HubLanes` starts from. A plain product would meet the floor unnoticed, so the powers of two are
    /// counted apart.
    static HWY_NOINLINE std::vector<double> logs_heard(const Pointers pointers,
                                                       const Layout::VariableBlock block, V* message) {
        const typename M::D d;
        const hn::RebindToSigned<typename M::D> bits;
        constexpr int kMantissaBits = std::numeric_limits<T>::digits - 1;
        constexpr size_t kEdgesPerLogarithm = 256;
        const auto one = hn::BitCast(bits, hn::Set(d, 1));
        V *products = message + block.states, *powers = products + block.states;
        std::vector<double> totals(block.states * kBlockWidth, 0);
        for (size_t lane = 0; lane < kBlockWidth; lane += M::kLanes) {
            Route route(pointers.routes + block.first_route);
            for (size_t edge = 0; edge < block.degree;) {
                for (State x = 0; x < block.states; ++x) {
                    products[x] = Ring::one();
                    powers[x] = hn::Zero(d);
                }
                const size_t end = std::min<size_t>(edge + kEdgesPerLogarithm, block.degree);
                for (; edge < end; ++edge, route = route.next()) {
                    M::fetch(pointers.to_variables, route, lane, block.states, message);
                    for (State x = 0; x < block.states; ++x) {
                        products[x] = Ring::mul(products[x], message[x]);
                        if (M::kLog) continue;
                        const auto product = hn::BitCast(bits, products[x]);
                        const auto power = hn::ShiftRight<kMantissaBits>(hn::Sub(product, one));
                        products[x] = hn::BitCast(d, hn::Sub(product, hn::ShiftLeft<kMantissaBits>(power)));
                        powers[x] = hn::Add(powers[x], hn::ConvertTo(d, power));
                    }
                }
                for (State x = 0; x < block.states; ++x) {
                    T logs[M::kLanes], twos[M::kLanes];
                    hn::StoreU(M::kLog ? products[x] : vector_log(d, products[x]), d, logs);
                    hn::StoreU(powers[x], d, twos);
                    for (size_t i = 0; i < M::kLanes; ++i)
                        totals[x * kBlockWidth + lane + i] += logs[i] + twos[i] * std::numbers::ln2;
                }
            }
        }
        return totals;
    }

    /// Turns the belief in `running` into the double loop's factor for the messages.
    template <typename States>
    static HWY_INLINE void pull_to_anchor(T* stored, bool moves, size_t degree, States states, V* running,
                                          V* anchor, Tally& tally) {
        const typename M::D d;
        const V share = hn::Set(d, 1 - T(1) / std::max<size_t>(degree, 1));
        M::normalise(running, states);
        M::load(stored, states, anchor);
        V gap = hn::Zero(d);
        for (State x = 0; x < states; ++x) {
            gap = hn::Max(gap, M::distance_of_logs(anchor[x], running[x], Ring::one()));
            const auto is_possible = hn::Gt(hn::Min(anchor[x], running[x]), hn::Set(d, M::Range::kFloor / 2));
            const V pull = hn::IfThenElseZero(is_possible, hn::Mul(share, hn::Sub(anchor[x], running[x])));
            anchor[x] = hn::Add(running[x], pull);
            running[x] = pull;
        }
        tally.note_change(gap, gap);
        if (!moves) return;
        M::normalise(anchor, states);
        M::store(anchor, states, stored);
    }

    template <typename States>
    static HWY_INLINE void update(const Pointers& pointers, const Layout::VariableBlock block, const T* prior,
                                  size_t lane, States states, V* HWY_RESTRICT running,
                                  V* HWY_RESTRICT message, V* HWY_RESTRICT scratch, LookAhead& later,
                                  Tally& tally) {
        const size_t degree = block.degree;
        V* heard = scratch;
        V* before = scratch + degree * states;
        const bool measuring = pointers.beliefs != nullptr;

        M::load(prior + lane, states, running);
        Route route(pointers.routes + block.first_route);
        for (size_t edge = 0; edge < degree; ++edge, route = route.next()) {
            if (edge % kStretch == 0 && edge != 0) {
                const V divisor = M::normalise(running, states);
                if (measuring) tally.add_to_log_z(divisor, 1);
            }
            // Two states go through registers, and more straight to their place.
            V* incoming = states == 2 ? message : heard + edge * states;
            M::fetch(pointers.to_variables, route, lane, states, incoming);
            later.next_incoming(pointers.to_variables, states);
            for (State x = 0; x < states; ++x) {
                if (states == 2) heard[edge * states + x] = incoming[x];
                before[edge * states + x] = running[x];
                running[x] = Ring::mul(running[x], incoming[x]);
            }
        }
        if (measuring) {
            tally.add_to_log_z(M::normalise(running, states), 1);
            M::store(running, states, pointers.beliefs + block.prior + lane);
            V total = running[0];
            for (State x = 1; x < states; ++x) total = Ring::add(total, running[x]);
            return tally.add_to_log_z(total, 1);
        }

        T* sent = pointers.to_factors + block.sent;
        if (M::kLog && pointers.anchors != nullptr) {
            pull_to_anchor(pointers.anchors + block.prior + lane, pointers.moves_anchors,
                           block.largest_degree(), states, running, message, tally);
        } else {
            for (State x = 0; x < states; ++x) running[x] = Ring::one();
        }
        const size_t length = stored_length(states, pointers.to_variables.is_transposed);
        for (size_t edge = degree; edge-- > 0;) {
            later.next_outgoing(length);
            V largest = M::floor();
            for (State x = 0; x < states; ++x) {
                message[x] = Ring::mul(before[edge * states + x], running[x]);
                largest = hn::Max(largest, message[x]);
                running[x] = Ring::mul(running[x], heard[edge * states + x]);
            }
            T* row = sent + edge * length * kBlockWidth;
            if (states != 2 && pointers.to_variables.is_transposed) {
                const typename M::Scaler scale(largest);
                for (State x = 0; x < states; ++x) message[x] = scale(message[x]);
                M::store_transposed(message, states, row, lane);
            } else {
                M::store_scaled(message, states, largest, row + lane);
            }
            if (edge % kStretch != 0) continue;
            if constexpr (!M::kLog) tally.note_normaliser(M::dot(before + edge * states, running, states));
            if (edge != 0) M::normalise(running, states);
        }
    }
};

}  // namespace cavity::loopy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

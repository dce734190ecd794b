// The factors' half of a sweep: fetch, apply the message rule, measure the change, damp and store.

#if defined(CAVITY_LOOPY_FACTOR_SWEEP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_LOOPY_FACTOR_SWEEP_INL_H
#undef CAVITY_LOOPY_FACTOR_SWEEP_INL_H
#else
#define CAVITY_LOOPY_FACTOR_SWEEP_INL_H
#endif

#include "cavity/factors/messages-inl.h"
#include "cavity/factors/noisy_or_maximum.h"
#include "cavity/loopy/packed_messages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::loopy::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;
using namespace factors::HWY_NAMESPACE;

/// With `Chosen`, it updates the `chosen_lanes` alone and gives their `residuals`.
template <typename M, bool Chosen>
class FactorSweep {
    using T = typename M::T;
    using D = typename M::D;
    using V = typename M::V;
    using Ring = typename M::Ring;
    using Tally = typename M::Tally;
    using LookAhead = typename M::LookAhead;
    using Block = Layout::FactorBlock;

  public:
    static SweepReport run(const MessageArrays& arrays, Layout::Piece piece) {
        const Block* blocks = arrays.layout->factor_blocks.data();
        const Context context{arrays.layout->factor_routes.data(),
                              arrays.weights->data<T>(),
                              {*arrays.to_factors, *arrays.layout},
                              arrays.to_variables->data<T>(),
                              static_cast<T>(arrays.damping),
                              arrays.beliefs != nullptr,
                              Chosen ? arrays.residuals->data<T>() : nullptr,
                              arrays.chosen_lanes,
                              blocks + arrays.layout->factor_blocks.size()};
        SweepReport report;
        for (size_t first = piece.begin, last = first; first < piece.end; first = last) {
            while (last < piece.end && blocks[last].rule == blocks[first].rule) ++last;
            const factors::MessageRule& rule = arrays.catalog->rule(blocks[first].rule);
            const std::span alike(blocks + first, blocks + last);
            report.merge(rule.is_two_by_two_table() || is_ising(rule) ? update_pairs(context, rule, alike)
                                                                      : update_any(context, rule, alike));
        }
        return report;
    }

  private:
    struct Context {
        const Address* routes;
        const T* weights;
        typename M::Source to_factors;
        T* to_variables;
        T damping;
        bool measuring;
        T* residuals;
        uint32_t chosen_lanes;
        const Block* blocks_end;

        /// Asks for the weights of the block `ahead` of this one, if it has the same rule.
        HWY_INLINE LookAhead look_ahead(const Block& block, size_t ahead, size_t arity) const {
            if (Chosen || !to_factors.exceeds_cache || static_cast<size_t>(blocks_end - &block) <= ahead + 1)
                return {};
            const Block &later = (&block)[ahead], &next = (&later)[1];
            if (later.rule != block.rule) return {};
            // The processor follows a longer table by itself.
            constexpr size_t kMostWeights = 128 * kBlockWidth;
            const size_t count = next.first_weight - later.first_weight;
            if (!later.shared && count <= kMostWeights)
                M::prefetch_numbers(weights + later.first_weight, count);
            return {Route(routes + later.first_route), to_variables + later.sent, arity};
        }

        /// Returns whether this vector has any lane to update.
        HWY_INLINE bool select(const Block& block, size_t lane, Tally& tally) const {
            tally.select(block.lanes - lane);
            if (!Chosen) return true;
            const uint32_t bits = chosen_lanes >> lane & ((1U << M::kLanes) - 1);
            tally.select_bits(bits);
            return bits != 0;
        }
        HWY_INLINE void keep(V residual, size_t slot, size_t lane) const {
            if (Chosen) hn::Store(residual, D(), residuals + slot * kBlockWidth + lane);
        }
    };
    struct LaneWeights {
        const T* weights;
        size_t stride;
        HWY_INLINE V operator()(size_t i) const { return hn::LoadU(D(), weights + i * stride); }
    };
    struct SharedWeights {
        const T* weights;
        HWY_INLINE V operator()(size_t i) const { return hn::Set(D(), weights[i]); }
    };

    /// Factors of two binary variables, the bulk of many models, never leave the registers.
    static SweepReport update_pairs(const Context context, const factors::MessageRule& rule,
                                    std::span<const Block> blocks) {
        const bool ising = is_ising(rule);
        const size_t ahead = M::blocks_ahead(2);
        Tally tally;
        for (const Block& stored : blocks) {
            LookAhead later = context.look_ahead(stored, ahead, 2);
            for (size_t slot = 0; slot < 2; ++slot) {
                later.next_incoming(context.to_factors, 2);
                later.next_outgoing(1);
            }
            const Block block = stored;
            for (size_t lane = 0; lane < block.lanes; lane += M::kLanes) {
                if (!context.select(block, lane, tally)) continue;
                V in[4], out[4], psi[4];
                const Route route(context.routes + block.first_route);
                M::fetch(context.to_factors, route, lane, TwoStates(), in);
                M::fetch(context.to_factors, route.next(), lane, TwoStates(), in + 2);
                const T* weights = context.weights + block.first_weight;
                const LaneWeights weight{weights + lane, block.lanes};
                if (ising) {
                    M::unpack_pair(weight(0), psi);
                    psi[2] = psi[1];
                    psi[3] = psi[0];
                } else {
                    for (size_t i = 0; i < 4; ++i)
                        psi[i] = block.shared ? SharedWeights{weights}(i) : weight(i);
                }
                two_by_two_messages<Ring>(psi[0], psi[1], psi[2], psi[3], in, out);
                T* sent = context.to_variables + block.sent;
                if (HWY_UNLIKELY(context.measuring)) {
                    // Copies, so that the originals can stay in registers.
                    V messages[10] = {in[0], in[1], in[2], in[3], out[0], out[1], out[2], out[3]};
                    tally = measure(rule, messages, messages + 4, messages + 8, sent, lane, false, tally);
                    continue;
                }
                context.keep(send(context.damping, TwoStates(), in, out, sent + lane, tally), 0, lane);
                context.keep(
                    send(context.damping, TwoStates(), in + 2, out + 2, sent + kBlockWidth + lane, tally), 1,
                    lane);
            }
        }
        return tally.report();
    }

    static SweepReport update_any(const Context context, const factors::MessageRule& rule,
                                  std::span<const Block> blocks) {
        const size_t size = rule.message_size();
        V* in = M::scratch(3 * size + rule.scratch_size());
        V* out = in + size;
        V* scratch = out + size;
        const size_t ahead = M::blocks_ahead(size);
        Tally tally;
        for (const Block& stored : blocks) {
            LookAhead later = context.look_ahead(stored, ahead, rule.shape.size());
            const Block block = stored;
            for (size_t lane = 0; lane < block.lanes; lane += M::kLanes) {
                if (!context.select(block, lane, tally)) continue;
                Route route(context.routes + block.first_route);
                V* message = in;
                for (const State states : rule.shape) {
                    if (states == 2) {
                        V pair[2];
                        M::fetch(context.to_factors, route, lane, TwoStates(), pair);
                        message[0] = pair[0];
                        message[1] = pair[1];
                    } else {
                        M::fetch(context.to_factors, route, lane, states, message);
                    }
                    later.next_incoming(context.to_factors, states);
                    route = route.next();
                    message += states;
                }
                apply_rule(rule, block, context.weights + block.first_weight, lane, in, out, scratch);
                T* sent = context.to_variables + block.sent;
                if (HWY_UNLIKELY(context.measuring)) {
                    tally =
                        measure(rule, in, out, scratch, sent, lane, context.to_factors.is_transposed, tally);
                    continue;
                }
                for (size_t slot = 0, first = 0; slot < rule.shape.size(); ++slot) {
                    const State states = rule.shape[slot];
                    const size_t length = stored_length(states, context.to_factors.is_transposed);
                    later.next_outgoing(length);
                    V residual;
                    if (states == 2) {
                        residual =
                            send(context.damping, TwoStates(), in + first, out + first, sent + lane, tally);
                    } else if (context.to_factors.is_transposed) {
                        M::load_transposed(sent, lane, states, scratch);
                        residual = send<M::kLanes>(context.damping, states, in + first, out + first,
                                                   reinterpret_cast<T*>(scratch), tally);
                        M::store_transposed(scratch, states, sent, lane);
                    } else {
                        residual = send(context.damping, states, in + first, out + first, sent + lane, tally);
                    }
                    context.keep(residual, slot, lane);
                    sent += length * kBlockWidth;
                    first += states;
                }
            }
        }
        return tally.report();
    }

    static HWY_INLINE void apply_rule(const factors::MessageRule& rule, const Block& block, const T* weights,
                                      size_t lane, V* in, V* out, V* scratch) {
        const LaneWeights own{weights + lane, block.lanes};
        if (rule.kind == PotentialKind::table) {
            return block.shared ? table_messages<Ring>(rule, SharedWeights{weights}, in, out)
                                : table_messages<Ring>(rule, own, in, out);
        }
        if (rule.kind == PotentialKind::sparse) {
            return block.shared ? sparse_messages<Ring>(rule, SharedWeights{weights}, in, out, scratch)
                                : sparse_messages<Ring>(rule, own, in, out, scratch);
        }
        if constexpr (Ring::kReduction == Reduction::max) {
            if (rule.kind == PotentialKind::noisy_or) {
                return maximise_noisy_or(rule.shape.size(), own, std::min(M::kLanes, block.lanes - lane), in,
                                         out);
            }
        } else if (!M::kLog && rule.is_trellis()) {
            scale_to_unit_sums(rule, in);
        }
        structured_messages<Ring>(rule, own, in, out, scratch);
    }

    /// Without this scaling, sums over the q^k paths of an automaton would overflow.
    static void scale_to_unit_sums(const factors::MessageRule& rule, V* in) {
        for (const State states : rule.shape) {
            V total = in[0];
            for (State x = 1; x < states; ++x) total = Ring::add(total, in[x]);
            const V inverse = Ring::div(Ring::one(), total);
            for (State x = 0; x < states; ++x, ++in) *in = Ring::mul(*in, inverse);
        }
    }

    /// This maximum takes a search, so it goes lane by lane.
    static void maximise_noisy_or(size_t arity, LaneWeights weights, size_t lanes, const V* in, V* out) {
        std::vector<double> probabilities(arity), log_in(2 * arity);
        for (size_t lane = 0; lane < lanes; ++lane) {
            for (size_t i = 0; i < arity; ++i) {
                probabilities[i] = rescale(weights.weights[(2 * i + 1) * weights.stride + lane], Ring::kScale,
                                           Scale::linear);
            }
            for (size_t i = 0; i < 2 * arity; ++i)
                log_in[i] = rescale(reinterpret_cast<const T*>(in + i)[lane], Ring::kScale, Scale::log);
            for (size_t slot = 0; slot < arity; ++slot) {
                double message[2];
                factors::noisy_or_max_message(probabilities, log_in, slot, message);
                for (size_t x = 0; x < 2; ++x)
                    reinterpret_cast<T*>(out + 2 * slot + x)[lane] =
                        rescale(message[x], Scale::log, Ring::kScale);
            }
        }
    }

    /// Adds the factor's ln z to log Z, and takes away that of each edge.
    static HWY_NOINLINE Tally measure(const factors::MessageRule& rule, const V* in, const V* out, V* old,
                                      const T* sent, size_t lane, bool is_transposed, Tally tally) {
        tally.add_to_log_z(hn::Max(M::dot(in, out, rule.shape[0]), M::floor()), 1);
        for (const State states : rule.shape) {
            is_transposed&& states != 2 ? M::load_transposed(sent, lane, states, old)
                                        : M::load(sent + lane, states, old);
            tally.add_to_log_z(hn::Max(M::dot(in, old, states), M::floor()), -1);
            in += states;
            sent += stored_length(states, is_transposed) * kBlockWidth;
        }
        return tally;
    }

    /// Replaces the message at `target` by `fresh`. `opposite` is the one that came the other way: the change
    /// in entry x has the weight max(1, opposite(x) / z), where z = max_x opposite(x) fresh(x).
    /// Returns the residual.
    template <size_t Stride = kBlockWidth, typename States>
    static HWY_INLINE V send(T damping, States states, const V* HWY_RESTRICT opposite,
                             const V* HWY_RESTRICT fresh, T* HWY_RESTRICT target, Tally& tally) {
        const D d;
        V largest = M::floor();
        V z = M::floor();
        for (State x = 0; x < states; ++x) {
            largest = hn::Max(largest, fresh[x]);
            z = hn::Max(z, Ring::mul(opposite[x], fresh[x]));
        }
        tally.note_normaliser(z);
        const typename M::Scaler scale(largest);
        const V gain = Ring::div(largest, z);

        constexpr bool kPair = std::is_same_v<States, TwoStates>;
        V pair[2];
        if constexpr (kPair) M::load(target, states, pair);
        V change = hn::Zero(d);
        V weighted = hn::Zero(d);
        V growth = hn::Zero(d);
        for (State x = 0; x < states; ++x) {
            const V old = kPair ? pair[x] : hn::Load(d, target + x * Stride);
            V entry = scale(fresh[x]);
            if constexpr (M::kLog) {
                change = hn::Max(change, M::distance_of_logs(entry, old, Ring::one()));
                weighted = hn::Max(weighted, M::distance_of_logs(entry, old, hn::Add(opposite[x], gain)));
                growth =
                    hn::Max(growth, hn::Sub(entry, hn::MulAdd(old, hn::Set(d, 1 - 1e-9), hn::Set(d, 0.01))));
            } else {
                const V difference = hn::Abs(hn::Sub(entry, old));
                change = hn::Max(change, difference);
                weighted = hn::Max(weighted, hn::Mul(difference, opposite[x]));
                growth = hn::Max(growth, hn::NegMulAdd(old, hn::Set(d, 1.01), entry));
            }
            // Weights are averaged, and so are logarithms where those are what is stored.
            if (damping != 0)
                entry = hn::MulAdd(hn::Set(d, damping), old, hn::Mul(hn::Set(d, 1 - damping), entry));
            if (Chosen) entry = hn::IfThenElse(tally.live(), entry, old);
            if constexpr (kPair) {
                pair[x] = entry;
            } else {
                hn::Store(entry, d, target + x * Stride);
            }
        }
        tally.note_growth(growth);
        if constexpr (kPair) {
            damping != 0 ? M::store_scaled(pair, states, hn::Max(pair[0], pair[1]), target)
                         : M::store(pair, states, target);
        }
        return tally.note_change(change, hn::Max(change, M::kLog ? weighted : hn::Mul(weighted, gain)));
    }
};

}  // namespace cavity::loopy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

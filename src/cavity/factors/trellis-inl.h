// Parity, OR, AND, noisy-OR and exactly-one as small automata that read a factor's variables in order.
// Forward and backward sums along the automaton give all messages in time linear in the arity.

#if defined(CAVITY_FACTORS_TRELLIS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_FACTORS_TRELLIS_INL_H
#undef CAVITY_FACTORS_TRELLIS_INL_H
#else
#define CAVITY_FACTORS_TRELLIS_INL_H
#endif

#include <hwy/highway.h>

#include "cavity/factors/message_rule.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::factors::HWY_NAMESPACE {

/// Calls `visit(from, x, to, ψ)` for each step that reads the state x of the variable at `slot`.
/// There are as many nodes as a variable has states, and a path that is allowed runs from node 0 to node 0.
template <typename S, typename Weights, typename Visit>
HWY_INLINE void for_each_step(const MessageRule& rule, const Weights& weight, size_t slot,
                              const Visit& visit) {
    const auto one = S::one();
    const bool last = slot + 1 == rule.shape.size();
    if (rule.kind == PotentialKind::parity) {  // The node is the sum so far.
        const State q = rule.shape[0];
        for (State from = 0; from < q; ++from) {
            State to = last ? (from + q - rule.states[0]) % q : from;
            for (State x = 0; x < q; ++x, to = to + 1 == q ? 0 : to + 1) visit(from, x, to, one);
        }
    } else if (rule.kind == PotentialKind::exactly_one) {  // The node counts the ones so far.
        if (!last) visit(0, 0, 0, one);
        visit(0, 1, last ? 0 : 1, one);
        visit(1, 0, last ? 0 : 1, one);
    } else {  // A gate: the node says whether an input has fired.
        const State fires = rule.kind == PotentialKind::logical_and ? 0 : 1;
        const bool noisy = rule.kind == PotentialKind::noisy_or;
        if (last) {
            visit(0, 1 - fires, 0, noisy ? weight(2 * slot) : one);
            if (noisy) visit(0, fires, 0, weight(2 * slot + 1));
            visit(1, fires, 0, one);
        } else {
            visit(0, 1 - fires, 0, one);
            if (noisy) visit(0, fires, 0, weight(2 * slot));
            visit(0, fires, 1, noisy ? weight(2 * slot + 1) : one);
            visit(1, 0, 1, one);
            visit(1, 1, 1, one);
        }
    }
}

/// Fills `backward[slot * nodes + node]`, the weight of all paths from there to the end, for slots 0 to the
/// arity.
template <typename S, typename Weights, typename V = typename S::Value>
void trellis_backward(const MessageRule& rule, const Weights& weight, const V* in, V* backward) {
    const size_t nodes = rule.shape[0];
    const size_t arity = rule.shape.size();
    for (size_t i = 0; i < (arity + 1) * nodes; ++i) backward[i] = i == arity * nodes ? S::one() : S::zero();
    for (size_t slot = arity; slot-- > 0;) {
        V* here = backward + slot * nodes;
        for_each_step<S>(rule, weight, slot, [&](State from, State x, State to, V psi) HWY_ATTR {
            here[from] = S::mul_add(S::mul(psi, in[slot * nodes + x]), here[nodes + to], here[from]);
        });
    }
}

/// With a maximum for ⊕ this is wrong for a noisy-OR, whose hidden causes must be summed: see
/// `noisy_or_maximum.h`.
template <typename S, typename Weights, typename V = typename S::Value>
void trellis_messages(const MessageRule& rule, const Weights& weight, const V* in, V* out, V* scratch) {
    const size_t nodes = rule.shape[0];
    V* forward = scratch;
    V* next = scratch + nodes;
    V* backward = scratch + 2 * nodes;
    trellis_backward<S>(rule, weight, in, backward);
    for (size_t node = 0; node < nodes; ++node) forward[node] = node == 0 ? S::one() : S::zero();
    for (size_t slot = 0; slot < rule.shape.size(); ++slot, in += nodes, out += nodes) {
        backward += nodes;
        for (size_t node = 0; node < nodes; ++node) out[node] = next[node] = S::zero();
        for_each_step<S>(rule, weight, slot, [&](State from, State x, State to, V psi) HWY_ATTR {
            const V arriving = S::mul(forward[from], psi);
            out[x] = S::mul_add(arriving, backward[to], out[x]);
            next[to] = S::mul_add(arriving, in[x], next[to]);
        });
        std::swap(forward, next);
    }
}

}  // namespace cavity::factors::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// The messages of a factor a to all of its variables, over any semiring S:
//
//     m_{a→i}(x_i) = ⊕_{x_a ∖ x_i} ψ_a(x_a) ⊗ ⊗_{j ≠ i} n_{j→a}(x_j)
//
// (Kschischang, Frey and Loeliger, 2001). `in` holds the n and `out` receives the m, one variable after
// another. `weight(i)` gives the i-th number of `write_weights`. No kernel subtracts or divides, so small
// entries keep their relative accuracy and hard zeros need no special case.

#if defined(CAVITY_FACTORS_MESSAGES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_FACTORS_MESSAGES_INL_H
#undef CAVITY_FACTORS_MESSAGES_INL_H
#else
#define CAVITY_FACTORS_MESSAGES_INL_H
#endif

#include <hwy/highway.h>

#include "cavity/base/semiring.h"
#include "cavity/factors/message_rule.h"
#include "cavity/factors/trellis-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::factors::HWY_NAMESPACE {

/// Visits the part of a table that starts at `entry`, whose earlier variables have the weight `before`.
/// Returns its total weight under the messages of its own variables. Two multiply-adds per entry in all.
template <typename S, typename Weights, typename V = typename S::Value>
V contract_table(std::span<const State> shape, const Weights& weight, size_t& entry, V before,
                 const V* HWY_RESTRICT in, V* HWY_RESTRICT out) {
    const State states = shape[0];
    V total = S::zero();
    if (shape.size() > 2) {
        for (State x = 0; x < states; ++x) {
            const V after = contract_table<S>(shape.subspan(1), weight, entry, S::mul(before, in[x]),
                                              in + states, out + states);
            out[x] = S::mul_add(before, after, out[x]);
            total = S::mul_add(in[x], after, total);
        }
        return total;
    }
    const State columns = shape[1];
    const size_t first = entry;
    for (State x = 0; x < states; ++x) {
        const V row_weight = S::mul(before, in[x]);
        V after = S::zero();
        for (State y = 0; y < columns; ++y) {
            const V psi = weight(first + size_t{x} * columns + y);
            after = S::mul_add(psi, in[states + y], after);
            out[states + y] = S::mul_add(psi, row_weight, out[states + y]);
        }
        out[x] = S::mul_add(before, after, out[x]);
        total = S::mul_add(in[x], after, total);
    }
    entry += size_t{states} * columns;
    return total;
}

template <typename S, typename Weights, typename V = typename S::Value>
HWY_INLINE void table_messages(const MessageRule& rule, const Weights& weight, const V* in, V* out) {
    const size_t size = rule.message_size();
    for (size_t i = 0; i < size; ++i) out[i] = rule.shape.size() == 1 ? weight(i) : S::zero();
    size_t entry = 0;
    if (rule.shape.size() > 1) contract_table<S>(rule.shape, weight, entry, S::one(), in, out);
}

/// `table_messages` for a 2 x 2 table, all in registers.
template <typename S, typename V = typename S::Value>
HWY_INLINE void two_by_two_messages(V psi00, V psi01, V psi10, V psi11, const V* in, V* out) {
    out[0] = S::mul_add(psi00, in[2], S::mul(psi01, in[3]));
    out[1] = S::mul_add(psi10, in[2], S::mul(psi11, in[3]));
    out[2] = S::mul_add(psi00, in[0], S::mul(psi10, in[1]));
    out[3] = S::mul_add(psi01, in[0], S::mul(psi11, in[1]));
}

template <typename S, typename Weights, typename V = typename S::Value>
void sparse_messages(const MessageRule& rule, const Weights& weight, const V* in, V* out, V* before) {
    const size_t arity = rule.shape.size();
    const size_t size = rule.message_size();
    for (size_t i = 0; i < size; ++i) out[i] = S::zero();
    for (size_t entry = 0; entry * arity < rule.states.size(); ++entry) {
        const State* x = rule.states.data() + entry * arity;
        V product = weight(entry);
        size_t first = 0;
        for (size_t slot = 0; slot < arity; first += rule.shape[slot++]) {
            before[slot] = product;
            product = S::mul(product, in[first + x[slot]]);
        }
        V after = S::one();
        for (size_t slot = arity; slot-- > 0;) {
            first -= rule.shape[slot];
            out[first + x[slot]] = S::mul_add(before[slot], after, out[first + x[slot]]);
            after = S::mul(after, in[first + x[slot]]);
        }
    }
}

/// One direction: m(x) = same ⊗ n(x) ⊕ different ⊗ ⊕_{y ≠ x} n(y).
template <typename S, typename V = typename S::Value>
HWY_INLINE void potts_message(State states, V same, V different, const V* HWY_RESTRICT in,
                              V* HWY_RESTRICT out) {
    V below = S::zero();
    for (State x = 0; x < states; ++x) {
        out[x] = below;
        below = S::add(below, in[x]);
    }
    V above = S::zero();
    for (State x = states; x-- > 0;) {
        out[x] = S::mul_add(same, in[x], S::mul(different, S::add(out[x], above)));
        above = S::add(above, in[x]);
    }
}

/// Two running maxima halve the wait for each.
template <typename S, typename V = typename S::Value>
HWY_INLINE V largest_of(State states, const V* row) {
    V even = row[0], odd = row[states - 1];
    for (State x = 1; x + 1 < states; x += 2) {
        odd = S::max(odd, row[x]);
        even = S::max(even, row[x + 1]);
    }
    return S::max(even, odd);
}

/// Adds far n(y) to m(x) for the states y that are `window` or more from x. A maximum is not changed by
/// taking the nearer ones too, as their own terms are larger.
template <typename S, typename V = typename S::Value>
HWY_INLINE void add_far_states(State states, State window, V far, const V* HWY_RESTRICT in,
                               V* HWY_RESTRICT out) {
    if constexpr (S::kReduction == Reduction::max) {
        const V least = S::mul(far, largest_of<S>(states, in));
        for (State x = 0; x < states; ++x) out[x] = S::add(out[x], least);
    } else {
        V below = S::zero(), above = S::zero();
        for (State x = window, last = states - 1; x < states; ++x) {
            below = S::add(below, in[x - window]);
            out[x] = S::mul_add(far, below, out[x]);
            above = S::add(above, in[last - x + window]);
            out[last - x] = S::mul_add(far, above, out[last - x]);
        }
    }
}

/// Adds decay^|x-y| n(y) to m(x) for the states y in the window that precede x along `step` (±1).
///
/// The sliding sum is O(1) per state without subtraction: the states are cut into blocks of the window's
/// length, and a window is the head of one block and the tail of the block before (van Herk, 1992).
template <typename S, typename V = typename S::Value>
void add_linear_side(ptrdiff_t states, ptrdiff_t window, V decay, ptrdiff_t step, const V* in, V* out,
                     V* tail) {
    const ptrdiff_t reach = window - 1;
    for (ptrdiff_t start = 0; reach > 0 && start < states; start += reach) {
        const ptrdiff_t length = std::min(reach, states - start);
        V head = S::zero();
        V power = S::one();
        for (ptrdiff_t j = 0; j < length; ++j) {
            V& sum = out[(start + j) * step];
            sum = S::add(sum, start == 0 ? head : S::mul_add(power, tail[j], head));
            head = S::mul(decay, S::add(head, in[(start + j) * step]));
            power = S::mul(power, decay);
        }
        // tail[j] = ⊕_{i ≥ j} decay^(length - i) n(start + i)
        V sum = S::zero();
        power = S::one();
        for (ptrdiff_t j = length; j-- > 0;) {
            power = S::mul(power, decay);
            tail[j] = sum = S::mul_add(power, in[(start + j) * step], sum);
        }
    }
}

template <typename S, typename V = typename S::Value>
void truncated_linear_message(const MessageRule& rule, V decay, V far, const V* HWY_RESTRICT in,
                              V* HWY_RESTRICT out, V* scratch) {
    const State states = rule.shape[0];
    if constexpr (S::kReduction == Reduction::max) {
        // A maximum needs no window. The two scans share a loop, so that neither waits for itself.
        V below = S::zero(), above = S::zero();
        for (State x = 0, y = states - 1; x < states; ++x, --y) {
            out[x] = below = S::mul_add(decay, below, in[x]);
            scratch[y] = above = S::mul_add(decay, above, in[y]);
        }
        for (State x = 0; x < states; ++x) out[x] = S::add(out[x], scratch[x]);
    } else {
        for (State x = 0; x < states; ++x) out[x] = in[x];
        add_linear_side<S>(states, rule.window, decay, 1, in, out, scratch);
        add_linear_side<S>(states, rule.window, decay, -1, in + states - 1, out + states - 1, scratch);
    }
    add_far_states<S>(states, rule.window, far, in, out);
}

/// This takes time of the order of the states times the window.
template <typename S, typename V = typename S::Value>
void truncated_quadratic_message(const MessageRule& rule, V decay, V far, const V* HWY_RESTRICT in,
                                 V* HWY_RESTRICT out) {
    const State states = rule.shape[0];
    for (State x = 0; x < states; ++x) out[x] = in[x];
    V weight = S::one(), ratio = decay;  // decay^(d²) = decay^((d - 1)²) decay^(2d - 1)
    for (State d = 1; d < rule.window; ++d) {
        weight = S::mul(weight, ratio);
        ratio = S::mul(ratio, S::mul(decay, decay));
        for (State x = 0; x < std::min(d, states - d); ++x) out[x] = S::mul_add(weight, in[x + d], out[x]);
        for (State x = d; x + d < states; ++x)
            out[x] = S::mul_add(weight, S::add(in[x - d], in[x + d]), out[x]);
        for (State x = std::max(d, states - d); x < states; ++x)
            out[x] = S::mul_add(weight, in[x - d], out[x]);
    }
    add_far_states<S>(states, rule.window, far, in, out);
}

/// One direction of a Potts or truncated cost, whose two weights are `near` and `far`.
template <typename S, typename V = typename S::Value>
HWY_INLINE void pair_message(const MessageRule& rule, V near, V far, const V* in, V* out, V* scratch) {
    if (rule.kind == PotentialKind::potts) return potts_message<S>(rule.shape[0], near, far, in, out);
    if (rule.kind == PotentialKind::truncated_linear)
        return truncated_linear_message<S>(rule, near, far, in, out, scratch);
    truncated_quadratic_message<S>(rule, near, far, in, out);
}

/// The messages of any factor but a dense or sparse table. `scratch` holds `rule.scratch_size()` values.
template <typename S, typename Weights, typename V = typename S::Value>
HWY_INLINE void structured_messages(const MessageRule& rule, const Weights& weight, const V* in, V* out,
                                    V* scratch) {
    if (rule.is_trellis()) return trellis_messages<S>(rule, weight, in, out, scratch);
    const State states = rule.shape[0];
    pair_message<S>(rule, weight(0), weight(1), in + states, out, scratch);
    pair_message<S>(rule, weight(0), weight(1), in, out + states, scratch);
}

}  // namespace cavity::factors::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

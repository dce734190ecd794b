// The steps of the BCJR algorithm (Bahl, Cocke, Jelinek and Raviv, 1974) on logarithms, for any trellis,
// number type and rule (+) for adding two paths. Each lane of a vector is a separate problem. Over the
// branches b from s to t:
//
//     alpha'(t) = (+) alpha(s) + gamma(b)          beta'(s) = (+) gamma(b) + beta(t)
//     LLR = (+) over input 0 of alpha(s) + gamma(b) + beta(t), minus the same over input 1
//
// With max for (+), the forward step is Viterbi's. `gamma` is indexed by a branch's label.

#if defined(CAVITY_CODES_TRELLIS_RECURSION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_CODES_TRELLIS_RECURSION_INL_H
#undef CAVITY_CODES_TRELLIS_RECURSION_INL_H
#else
#define CAVITY_CODES_TRELLIS_RECURSION_INL_H
#endif

#include <hwy/highway.h>

#include <utility>

#include "cavity/base/log_sum-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

namespace hn = hwy::HWY_NAMESPACE;

/// Max-log-MAP and Viterbi.
struct BestPath {
    template <typename V>
    HWY_INLINE V operator()(V a, V b) const {
        return hn::Max(a, b);
    }
};

/// Log-MAP on floats.
struct AllPaths {
    template <typename V>
    HWY_INLINE V operator()(V a, V b) const {
        return max_star(a, b);
    }
};

/// One branch onward from a state.
template <typename V>
struct Extension {
    V state, branch;

    HWY_INLINE V metric() const { return hn::Add(state, branch); }
};

/// A rule may have a shortcut for two extensions.
template <typename Merge, typename V>
HWY_INLINE V merge_extensions(Merge& merge, Extension<V> a, Extension<V> b) {
    if constexpr (requires { merge.extensions(a, b); }) {
        return merge.extensions(a, b);
    } else {
        return merge(a.metric(), b.metric());
    }
}

/// `merge` is called for the states in order, with the path from the even state first.
template <typename Shape, typename Merge, typename V>
HWY_INLINE void forward_step(const Shape& trellis, Merge&& merge, const V* HWY_RESTRICT alpha,
                             const V* HWY_RESTRICT gamma, V* HWY_RESTRICT next) {
    const uint32_t states = trellis.states();
#pragma GCC unroll 8
    for (uint32_t to = 0; to < states; ++to) {
        const uint32_t branch = 2 * to, from = branch & (states - 1);
        next[to] = merge_extensions(merge, Extension<V>{alpha[from], gamma[trellis.label(branch)]},
                                    Extension<V>{alpha[from + 1], gamma[trellis.label(branch + 1)]});
    }
}

/// Writes the betas before a step, and returns the LLR of its input bit.
template <typename Shape, typename Merge, typename V>
HWY_INLINE V backward_step(const Shape& trellis, const Merge& merge, const V* HWY_RESTRICT alpha,
                           const V* HWY_RESTRICT gamma, const V* HWY_RESTRICT beta, V* HWY_RESTRICT before) {
    const uint32_t states = trellis.states();
    constexpr uint32_t kSums = 4;  // With one running sum, each merge would wait for the last.
    V zeros[kSums] = {}, ones[kSums] = {};
#pragma GCC unroll 2
    for (uint32_t first = 0; first < states; first += kSums) {
#pragma GCC unroll 4
        for (uint32_t i = 0; i < kSums; ++i) {
            const uint32_t from = first + i;
            if (i == 2 && states == 2) return hn::Sub(merge(zeros[0], zeros[1]), merge(ones[0], ones[1]));
            const Extension<V> low{beta[from / 2], gamma[trellis.label(from)]};
            const Extension<V> high{beta[(from + states) / 2], gamma[trellis.label(from + states)]};
            before[from] = merge_extensions(merge, low, high);
            V zero = hn::Add(alpha[from], low.metric()), one = hn::Add(alpha[from], high.metric());
            if (trellis.input(from) == 1) std::swap(zero, one);
            zeros[i] = first == 0 ? zero : merge(zeros[i], zero);
            ones[i] = first == 0 ? one : merge(ones[i], one);
        }
    }
    return hn::Sub(merge(merge(zeros[0], zeros[1]), merge(zeros[2], zeros[3])),
                   merge(merge(ones[0], ones[1]), merge(ones[2], ones[3])));
}

template <typename Shape, typename V>
HWY_INLINE void lower_metrics(const Shape& trellis, V amount, V* metrics) {
    const uint32_t states = trellis.states();
#pragma GCC unroll 8
    for (uint32_t state = 0; state < states; ++state) metrics[state] = hn::Sub(metrics[state], amount);
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

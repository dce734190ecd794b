#pragma once

// The twin of parity_messages-inl.h for a GPU. In int8 the two agree bit for bit.

#include "cavity/cuda/numbers.cuh"

namespace cavity::factors {

using namespace cuda;

/// What a check knows once it has read its incoming LLRs. `others` joins every size but the least.
template <typename Number>
struct CheckSummary {
    template <typename Rule>
    __device__ CheckSummary(const Rule& rule, Number q)
        : least(magnitude(q)), others(rule.start()), signs(q) {}

    template <typename Rule>
    __device__ void add(const Rule& rule, Number q) {
        signs = joint_sign(signs, q);
        others = rule.join(others, greater(least, magnitude(q)));
        least = lesser(least, magnitude(q));
    }
    /// Takes in the edges of another thread that works on the same check.
    template <typename Rule>
    __device__ void add_partner(const Rule& rule, uint32_t bit) {
        others = rule.join(others, from_partner(others, bit));
        add(rule, from_partner(with_sign_of(signs, least), bit));
    }

    Number least, others, signs;
};

/// Sends one size to the least certain edge, and another to all the rest.
template <typename Number>
struct TwoSizeMessages {
    template <typename Rule>
    __device__ TwoSizeMessages(const Rule& rule, const CheckSummary<Number>& check)
        : least(check.least),
          to_least(with_sign_of(check.signs, rule.shape(check.others))),
          to_most(with_sign_of(check.signs, rule.shape(rule.join(check.others, check.least)))) {}

    /// The message for the edge whose incoming LLR is `q`.
    __device__ Number operator()(Number q) const {
        return with_sign_of(q, if_equal(magnitude(q), least, to_least, to_most));
    }

    Number least, to_least, to_most;
};

/// |r| = max(0, scaling min(limit, the least other |q|) - offset).
template <typename Number>
struct GpuMinSum {
    __device__ Number start() const { return limit; }
    __device__ Number join(Number a, Number b) const { return lesser(a, b); }
    __device__ Number shape(Number size) const {
        if (scaling != 1) size = scale(size, scaling);
        return greater(size - offset, Number(0));
    }
    __device__ TwoSizeMessages<Number> messages(const CheckSummary<Number>& check) const {
        return {*this, check};
    }

    Number limit;
    float scaling;
    Number offset;
};

/// tanh(r/2) is the product of the other tanh(q/2). It needs no memory for each edge: an edge's own factor is
/// divided out of the whole product, which is well conditioned for all edges but the least certain.
struct GpuSumProduct {
    __device__ float start() const { return 1e30F; }
    /// Small sizes take the form that keeps their relative precision.
    __device__ float join(float a, float b) const {
        const float low = fminf(a, b), high = fmaxf(a, b);
        if (low < 1) return 2 * atanhf(tanhf(low / 2) * tanhf(high / 2));
        return low + __logf(__fdividef(1 + __expf(-low - high), 1 + __expf(low - high)));
    }
    /// The size r for which `join(r, size)` is `all`.
    __device__ static float without(float all, float size) {
        if (all < 0.5F) return 2 * atanhf(tanhf(all / 2) / tanhf(size / 2));
        return all + __logf(__fdividef(1 - __expf(-all - size), 1 - __expf(all - size)));
    }
    __device__ auto messages(const CheckSummary<float>& check) const {
        return [check, all = join(check.others, check.least), most = limit](float q) {
            const float size =
                fabsf(q) == check.least ? check.others : fminf(without(all, fabsf(q)), check.least);
            return with_sign_of(joint_sign(check.signs, q), fminf(size, most));
        };
    }

    float limit;
};

}  // namespace cavity::factors

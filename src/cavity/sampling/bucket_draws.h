#pragma once

// Draws from weighted mini-buckets, the last variable first, each from the mixture Σ_c w_c q_c of its
// bucket's conditionals (Liu, Fisher and Ihler, 2015). A draw's importance weight is then
//
//     U Π_buckets (Π_c q_c^(w_c) / Σ_c w_c q_c),
//
// which is never above the bound U, as a geometric mean is never above the arithmetic one.

#include "cavity/sampling/weighted_buckets.h"

namespace cavity {

/// A batch of draws, made side by side.
struct BucketDraws {
    static constexpr size_t kCount = 64;

    static double bytes(const BucketLayout& layout);
    /// Of one batch, in a budget's units.
    static double work(const BucketLayout& layout);

    void draw(const WeightedBuckets& buckets, RandomStream& random);

    Buffer<State> states;  ///< `kCount` for each free variable.
    alignas(64) std::array<double, kCount> log_weights;
    Buffer<double> scratch;
};

}  // namespace cavity

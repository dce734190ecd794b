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

    void start(const WeightedBuckets& buckets);
    /// Draws the variables whose turns are from `begin` to before `end`. Those of later turns must be drawn.
    void extend(const WeightedBuckets& buckets, size_t begin, size_t end, RandomStream& random);
    void draw(const WeightedBuckets& buckets, RandomStream& random) {
        start(buckets);
        extend(buckets, 0, buckets.layout.turns(), random);
    }

    Buffer<State> states;  ///< `kCount` for each free variable.
    alignas(64) std::array<double, kCount> log_weights;
    Buffer<double> scratch;
};

/// Sequential Monte Carlo: draws all the batches together, and whenever their weights grow uneven, replaces
/// light draws by copies of heavy ones. The weights' variance then adds up over the buckets rather than
/// multiplying, and their mean is still unbiased, but the draws are no longer independent. Returns the work,
/// as in `Budget`.
double draw_with_resampling(const WeightedBuckets& buckets, RandomStream& random,
                            std::span<BucketDraws> batches);

}  // namespace cavity

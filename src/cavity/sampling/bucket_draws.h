#pragma once

// Draws from weighted mini-buckets, the last variable first, each from the mixture Σ_c w_c q_c of its
// bucket's conditionals (Liu, Fisher and Ihler, 2015). A draw's importance weight is then
//
//     U Π_buckets (Π_c q_c^(w_c) / Σ_c w_c q_c),
//
// which is never above the bound U, as a geometric mean is never above the arithmetic one.

#include "cavity/sampling/draw_batch.h"
#include "cavity/sampling/weighted_buckets.h"

namespace cavity::sampling {

/// The memory and the work that drawing one batch takes.
double bucket_draw_bytes(const BucketLayout& layout);
double bucket_draw_work(const BucketLayout& layout);

void start_draws(const WeightedBuckets& buckets, DrawBatch& batch);
/// Draws the variables whose turns are from `begin` to before `end`. Those of later turns must be drawn.
/// The first draw takes the states of `held`, if that is given.
void extend_draws(const WeightedBuckets& buckets, size_t begin, size_t end, RandomStream& random,
                  DrawBatch& batch, std::span<const State> held = {});

/// Sequential Monte Carlo: draws all the batches together, and resamples them whenever their weights grow
/// uneven. If an assignment is `held`, the first draw is that one, and always survives. Returns the work.
///
/// On a wide graph, resampling copies a number of states that grows as the square of the variables. So it is
/// put off whenever its copies run ahead of `most_copying_work`, spread evenly over the turns.
double draw_with_resampling(const WeightedBuckets& buckets, RandomStream& random,
                            std::span<DrawBatch> batches, std::span<const State> held = {},
                            double most_copying_work = HUGE_VAL);

}  // namespace cavity::sampling

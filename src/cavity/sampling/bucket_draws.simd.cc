#include "cavity/sampling/bucket_draws.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/sampling/bucket_draws.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/sampling/draw_states-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::sampling::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

namespace {

/// Sets `logs`, a row of draws for each state, to ln φ / w at the states drawn so far.
void gather_logs(const WeightedBuckets& buckets, size_t bucket, const State* states,
                 double* HWY_RESTRICT logs) {
    const auto variables = buckets.layout.buckets.variables[bucket];
    const auto shape = buckets.layout.shape(bucket);
    std::fill_n(logs, shape[0] * kDraws, 0);
    for (const BucketLayout::Input& input : buckets.layout.inputs[bucket]) {
        std::array<uint32_t, kDraws> offsets{};
        for (tables::AxisMask rest = input.axes & ~tables::AxisMask{1}; rest != 0; rest &= rest - 1) {
            const int axis = std::countr_zero(rest);
            const State* drawn = states + variables[axis] * kDraws;
            for (size_t i = 0; i < kDraws; ++i) offsets[i] = offsets[i] * shape[axis] + drawn[i];
        }
        for (State state = 0; state < shape[0]; ++state) {
            const double* table = buckets.values(input) + state * (input.size / shape[0]);
            for (size_t i = 0; i < kDraws; ++i) logs[state * kDraws + i] += table[offsets[i]];
        }
    }
}

}  // namespace

void draw_batch(const WeightedBuckets& buckets, size_t begin_turn, size_t end_turn, RandomStream& random,
                DrawBatch& draws, std::span<const State> held) {
    constexpr auto d = doubles;
    const BucketLayout& layout = buckets.layout;
    for (size_t turn = end_turn; turn-- > begin_turn;) {
        const size_t first = layout.buckets.bucket_starts[turn], end = layout.buckets.bucket_starts[turn + 1];
        const State states = layout.shape(first)[0];
        const size_t size = states * kDraws;
        if (draws.scratch.size() < 3 * size) draws.scratch.resize(3 * size);
        double* logs = draws.scratch.data();
        double* mixture = logs + size;
        double* geometric = end - first > 1 ? mixture + size : nullptr;
        std::fill_n(mixture, geometric != nullptr ? 2 * size : size, 0);
        for (size_t bucket = first; bucket < end; ++bucket) {
            gather_logs(buckets, bucket, draws.states.data(), logs);
            add_conditional(logs, states, buckets.weight(bucket), mixture, geometric);
        }
        const VariableId variable = layout.buckets.variables[first][0];
        State* chosen = &draws.states[variable * kDraws];
        choose_states(mixture, states, random, chosen);
        if (!held.empty()) chosen[0] = held[variable];
        if (geometric == nullptr) continue;
        for (size_t i = 0; i < kDraws; ++i) {
            draws.log_weights[i] += geometric[chosen[i] * kDraws + i];
            logs[i] = std::max(mixture[chosen[i] * kDraws + i], 1e-300);
        }
        for (size_t i = 0; i < kDraws; i += kDrawLanes) {
            hn::Store(hn::Sub(hn::Load(d, &draws.log_weights[i]), vector_log(d, hn::Load(d, logs + i))), d,
                      &draws.log_weights[i]);
        }
    }
}

}  // namespace cavity::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::sampling {

HWY_EXPORT(draw_batch);

void extend_draws(const WeightedBuckets& buckets, size_t begin, size_t end, RandomStream& random,
                  DrawBatch& batch, std::span<const State> held) {
    HWY_DYNAMIC_DISPATCH(draw_batch)(buckets, begin, end, random, batch, held);
}

}  // namespace cavity::sampling
#endif

#include "cavity/sampling/bucket_draws.h"

#include "cavity/base/costs.h"

namespace cavity::sampling {

namespace {

/// Copies only the states that buckets still to come will read. The rest are traced back once, at the end,
/// which keeps the work linear in the model.
class BucketResampler {
  public:
    BucketResampler(const BucketLayout& layout, std::span<DrawBatch> batches)
        : layout_(layout),
          resampler_(batches),
          draws_(batches.size() * DrawBatch::kCount),
          first_bucket_(layout.turns()),
          listed_from_(layout.turns()) {
        for (size_t bucket = layout.buckets.size(); bucket-- > 0;) {
            for (const VariableId variable : layout.buckets.variables[bucket])
                first_bucket_[variable] = bucket;
        }
    }

    /// The variables from turn `first_drawn` on have been drawn.
    void resample_if_uneven(size_t first_drawn, bool keeps_first, RandomStream& random) {
        const auto parents = resampler_.pick_parents(random);
        if (parents.empty()) return;
        if (keeps_first) parents[0] = 0;
        const std::vector<uint32_t>& starts = layout_.buckets.bucket_starts;
        while (listed_from_ > first_drawn)
            live_.push_back(layout_.buckets.variables[starts[--listed_from_]][0]);
        const auto unread = std::ranges::partition(
            live_, [&](VariableId v) { return first_bucket_[v] < starts[first_drawn]; });
        retired_.push_back(unread);
        live_.erase(unread.begin(), unread.end());
        for (const VariableId variable : live_) inherit(variable, parents);
        parents_.push_back(parents);
    }

    /// Gives each draw its ancestors' states of the variables that were not copied.
    void finish() {
        std::vector<uint16_t> ancestors(draws_);
        std::iota(ancestors.begin(), ancestors.end(), 0);
        for (size_t event = parents_.size(); event-- > 0;) {
            for (uint16_t& ancestor : ancestors) ancestor = parents_[event][ancestor];
            for (const VariableId variable : retired_[event]) inherit(variable, ancestors);
        }
    }

    double work() const { return Costs::kCopiedState * copied_states_; }

  private:
    void inherit(VariableId variable, std::span<const uint16_t> sources) {
        resampler_.inherit(variable, sources);
        copied_states_ += sources.size();
    }

    const BucketLayout& layout_;
    Resampler resampler_;
    size_t draws_;
    /// For each variable, the mini-bucket that reads it last in a draw.
    std::vector<uint32_t> first_bucket_;
    size_t listed_from_, copied_states_ = 0;
    std::vector<VariableId> live_;
    Lists<uint16_t> parents_;    ///< For each resampling, the draw from which each was copied.
    Lists<VariableId> retired_;  ///< For each resampling, the variables that it stopped copying.
};

}  // namespace

void start_draws(const WeightedBuckets& buckets, DrawBatch& batch) {
    batch.states.resize(buckets.layout.turns() * DrawBatch::kCount);
    batch.log_weights.fill(buckets.log_bound());
}

double bucket_draw_bytes(const BucketLayout& layout) {
    const double most_states = layout.extents.empty() ? 0 : std::ranges::max(layout.extents);
    return DrawBatch::kCount * (1.0 * layout.turns() * sizeof(State) +
                                1.0 * std::min(layout.splits(), layout.turns()) * sizeof(uint16_t) +
                                3 * most_states * sizeof(double));
}

double bucket_draw_work(const BucketLayout& layout) {
    double work = Costs::kDrawnVariable * (layout.turns() + 1);
    for (size_t bucket = 0; bucket < layout.buckets.size(); ++bucket) {
        const double states = layout.shape(bucket)[0];
        work += Costs::kDrawnState * states;
        for (const BucketLayout::Input& input : layout.inputs[bucket]) {
            const double work_per_load = input.size > 1 << 14 ? Costs::kFarLoad : Costs::kNearLoad;
            work += work_per_load * states + Costs::kDrawnAxis * std::popcount(input.axes);
        }
    }
    return DrawBatch::kCount * work;
}

double draw_with_resampling(const WeightedBuckets& buckets, RandomStream& random,
                            std::span<DrawBatch> batches, std::span<const State> held,
                            double most_copying_work) {
    const BucketLayout& layout = buckets.layout;
    for (DrawBatch& batch : batches) start_draws(buckets, batch);
    BucketResampler resampler(layout, batches);
    double work = bucket_draw_work(layout) * batches.size();
    for (size_t turn = layout.turns(), drawn = turn; turn-- > 0;) {
        // Only a bucket that was split changes the weights.
        if (turn > 0 && layout.buckets.bucket_starts[turn + 1] - layout.buckets.bucket_starts[turn] == 1)
            continue;
        for (size_t i = 0; i < batches.size(); ++i)
            extend_draws(buckets, turn, drawn, random, batches[i], held.first(i == 0 ? held.size() : 0));
        drawn = turn;
        const double allowed = most_copying_work * (layout.turns() - turn) / layout.turns();
        if (turn > 0 && resampler.work() <= allowed)
            resampler.resample_if_uneven(turn, !held.empty(), random);
        work += Costs::kDrawWeight * DrawBatch::kCount * batches.size();
    }
    resampler.finish();
    return work + resampler.work();
}

}  // namespace cavity::sampling

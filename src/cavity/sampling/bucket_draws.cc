#include "cavity/sampling/bucket_draws.h"

namespace cavity {

namespace {

/// Draws are resampled once their effective number falls below this share.
constexpr double kLeastEffectiveShare = 0.5;
constexpr double kWorkPerWeight = 3;

/// Copies only the states that buckets still to come will read. The rest are traced back once, at the end,
/// which keeps the work linear in the model.
class Resampler {
  public:
    Resampler(const BucketLayout& layout, std::span<BucketDraws> batches)
        : layout_(layout),
          batches_(batches),
          weights_(batches.size() * kCount),
          first_bucket_(layout.turns()),
          listed_from_(layout.turns()) {
        for (size_t bucket = layout.buckets.size(); bucket-- > 0;) {
            for (const VariableId variable : layout.buckets.variables[bucket])
                first_bucket_[variable] = bucket;
        }
    }

    /// The variables from turn `first_drawn` on have been drawn.
    void resample_if_uneven(size_t first_drawn, RandomStream& random) {
        double largest = kLogZero;
        for (const BucketDraws& batch : batches_)
            largest = std::max(largest, std::ranges::max(batch.log_weights));
        if (largest == kLogZero) return;
        const size_t size = weights_.size();
        for (size_t i = 0; i < size; ++i)
            weights_[i] = batches_[i / kCount].log_weights[i % kCount] - largest;
        take_exponentials(weights_);
        const double mean = std::reduce(weights_.begin(), weights_.end()) / size;
        const double square =
            std::transform_reduce(weights_.begin(), weights_.end(), weights_.begin(), 0.0) / size;
        if (mean * mean >= kLeastEffectiveShare * square) return;

        // Systematic resampling. Should rounding lose the last pick, the one before is repeated.
        double owed = random.uniform();
        for (size_t i = 0; i < size; ++i) {
            for (owed += weights_[i] / mean; owed >= 1 && parents_.open().size() < size; --owed)
                parents_.items.push_back(i);
        }
        while (parents_.open().size() < size) parents_.items.push_back(parents_.items.back());

        const std::vector<uint32_t>& starts = layout_.buckets.bucket_starts;
        while (listed_from_ > first_drawn)
            live_.push_back(layout_.buckets.variables[starts[--listed_from_]][0]);
        const auto unread = std::ranges::partition(
            live_, [&](VariableId v) { return first_bucket_[v] < starts[first_drawn]; });
        retired_.push_back(unread);
        live_.erase(unread.begin(), unread.end());
        for (const VariableId variable : live_) inherit(variable, parents_.open());
        parents_.close();
        for (BucketDraws& batch : batches_) batch.log_weights.fill(largest + std::log(mean));
    }

    /// Gives each draw its ancestors' states of the variables that were not copied.
    void finish() {
        std::vector<uint16_t> ancestors(weights_.size());
        std::iota(ancestors.begin(), ancestors.end(), 0);
        for (size_t event = parents_.size(); event-- > 0;) {
            for (uint16_t& ancestor : ancestors) ancestor = parents_[event][ancestor];
            for (const VariableId variable : retired_[event]) inherit(variable, ancestors);
        }
    }

    size_t copied_states() const { return copied_states_; }

  private:
    static constexpr size_t kCount = BucketDraws::kCount;

    void inherit(VariableId variable, std::span<const uint16_t> sources) {
        row_.clear();
        for (const BucketDraws& batch : batches_)
            row_.insert(row_.end(), &batch.states[variable * kCount],
                        &batch.states[variable * kCount] + kCount);
        for (size_t batch = 0; batch < batches_.size(); ++batch) {
            State* states = &batches_[batch].states[variable * kCount];
            for (size_t i = 0; i < kCount; ++i) states[i] = row_[sources[batch * kCount + i]];
        }
        copied_states_ += sources.size();
    }

    const BucketLayout& layout_;
    std::span<BucketDraws> batches_;
    Buffer<double> weights_;
    std::vector<uint32_t> first_bucket_;  ///< Of those that have each variable, the last to be drawn.
    size_t listed_from_, copied_states_ = 0;
    std::vector<VariableId> live_;
    Lists<uint16_t> parents_;    ///< For each resampling, the draw from which each was copied.
    Lists<VariableId> retired_;  ///< And the variables that it was the first to leave alone.
    std::vector<State> row_;
};

}  // namespace

void BucketDraws::start(const WeightedBuckets& buckets) {
    states.resize(buckets.layout.turns() * kCount);
    log_weights.fill(buckets.log_bound());
}

double BucketDraws::bytes(const BucketLayout& layout) {
    const double most_states = layout.extents.empty() ? 0 : std::ranges::max(layout.extents);
    return kCount * (1.0 * layout.turns() * sizeof(State) +
                     1.0 * std::min(layout.splits(), layout.turns()) * sizeof(uint16_t) +
                     3 * most_states * sizeof(double));
}

double BucketDraws::work(const BucketLayout& layout) {
    double work = 2.0 * (layout.turns() + 1);
    for (size_t bucket = 0; bucket < layout.buckets.size(); ++bucket) {
        const double states = layout.shape(bucket)[0];
        work += states;
        for (const BucketLayout::Input& input : layout.inputs[bucket]) {
            const double work_per_load = input.size > 1 << 14 ? 2 : 0.5;
            work += work_per_load * states + 0.1 * std::popcount(input.axes);
        }
    }
    return kCount * work;
}

double draw_with_resampling(const WeightedBuckets& buckets, RandomStream& random,
                            std::span<BucketDraws> batches) {
    const BucketLayout& layout = buckets.layout;
    for (BucketDraws& batch : batches) batch.start(buckets);
    Resampler resampler(layout, batches);
    double work = BucketDraws::work(layout) * batches.size();
    for (size_t turn = layout.turns(), drawn = turn; turn-- > 0;) {
        // Only a bucket that was split changes the weights.
        if (turn > 0 && layout.buckets.bucket_starts[turn + 1] - layout.buckets.bucket_starts[turn] == 1)
            continue;
        for (BucketDraws& batch : batches) batch.extend(buckets, turn, drawn, random);
        drawn = turn;
        if (turn > 0) resampler.resample_if_uneven(turn, random);
        work += kWorkPerWeight * BucketDraws::kCount * batches.size();
    }
    resampler.finish();
    return work + resampler.copied_states() / 2.0;
}

}  // namespace cavity

#include "cavity/sampling/bucket_draws.h"

namespace cavity {

namespace {

/// Draws are resampled once their effective number falls below this share.
constexpr double kLeastEffectiveShare = 0.5;
constexpr double kWorkPerWeight = 3;

class Resampler {
  public:
    explicit Resampler(std::span<BucketDraws> batches)
        : batches_(batches), weights_(batches.size() * kCount) {}

    /// Returns the work of copying. The variables from turn `first_drawn` on have been drawn.
    size_t resample_if_uneven(const BucketLayout& layout, size_t first_drawn, RandomStream& random) {
        double largest = kLogZero;
        for (const BucketDraws& batch : batches_)
            largest = std::max(largest, std::ranges::max(batch.log_weights));
        if (largest == kLogZero) return 0;
        for (size_t i = 0; i < weights_.size(); ++i)
            weights_[i] = batches_[i / kCount].log_weights[i % kCount] - largest;
        take_exponentials(weights_);
        const double mean = std::reduce(weights_.begin(), weights_.end()) / weights_.size();
        const double square =
            std::transform_reduce(weights_.begin(), weights_.end(), weights_.begin(), 0.0) / weights_.size();
        if (mean * mean >= kLeastEffectiveShare * square) return 0;

        // Systematic resampling. A draw that is picked stays in its place, and its copies take those of the
        // rest.
        sources_.clear();
        targets_.clear();
        double owed = random.uniform();
        for (size_t i = 0; i < weights_.size(); ++i) {
            State* states = &batches_[i / kCount].states[i % kCount];
            owed += weights_[i] / mean;
            const auto picks = static_cast<size_t>(owed);
            owed -= picks;
            if (picks == 0) targets_.push_back(states);
            if (picks > 1) sources_.insert(sources_.end(), picks - 1, states);
        }
        // Rounding can lose or gain the last pick.
        while (sources_.size() < targets_.size()) sources_.push_back(sources_.back());
        for (size_t turn = first_drawn; turn < layout.turns(); ++turn) {
            const size_t row = layout.buckets.variables[layout.buckets.bucket_starts[turn]][0] * kCount;
            for (size_t i = 0; i < targets_.size(); ++i) targets_[i][row] = sources_[i][row];
        }
        for (BucketDraws& batch : batches_) batch.log_weights.fill(largest + std::log(mean));
        return targets_.size() * (layout.turns() - first_drawn) / 2;
    }

  private:
    static constexpr size_t kCount = BucketDraws::kCount;

    std::span<BucketDraws> batches_;
    Buffer<double> weights_;
    std::vector<State*> sources_, targets_;
};

}  // namespace

void BucketDraws::start(const WeightedBuckets& buckets) {
    states.resize(buckets.layout.turns() * kCount);
    log_weights.fill(buckets.log_bound());
}

double BucketDraws::bytes(const BucketLayout& layout) {
    const double most_states = layout.extents.empty() ? 0 : std::ranges::max(layout.extents);
    return kCount * (1.0 * layout.turns() * sizeof(State) + 3 * most_states * sizeof(double));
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
    Resampler resampler(batches);
    double work = BucketDraws::work(layout) * batches.size();
    for (size_t turn = layout.turns(), drawn = turn; turn-- > 0;) {
        // Only a bucket that was split changes the weights.
        if (turn > 0 && layout.buckets.bucket_starts[turn + 1] - layout.buckets.bucket_starts[turn] == 1)
            continue;
        for (BucketDraws& batch : batches) batch.extend(buckets, turn, drawn, random);
        drawn = turn;
        if (turn > 0)
            work += resampler.resample_if_uneven(layout, turn, random) +
                    kWorkPerWeight * BucketDraws::kCount * batches.size();
    }
    return work;
}

}  // namespace cavity

#include "cavity/sampling/draw_batch.h"

#include <algorithm>
#include <numeric>

#include "cavity/tables/table_scaling.h"

namespace cavity::sampling {

double log_mean_weight(std::span<const DrawBatch> batches) {
    double largest = kLogZero, total = 0;
    for (const DrawBatch& batch : batches) largest = std::max(largest, std::ranges::max(batch.log_weights));
    if (largest == kLogZero) return kLogZero;
    for (const DrawBatch& batch : batches) {
        for (const double log_weight : batch.log_weights) total += std::exp(log_weight - largest);
    }
    return largest + std::log(total / (batches.size() * DrawBatch::kCount));
}

std::span<uint16_t> Resampler::pick_parents(RandomStream& random, double least_effective_share) {
    constexpr size_t kCount = DrawBatch::kCount;
    double largest = kLogZero;
    for (const DrawBatch& batch : batches_) largest = std::max(largest, std::ranges::max(batch.log_weights));
    if (largest == kLogZero) return {};
    const size_t size = weights_.size();
    for (size_t i = 0; i < size; ++i) weights_[i] = batches_[i / kCount].log_weights[i % kCount] - largest;
    tables::take_exponentials(weights_);
    const double mean = std::reduce(weights_.begin(), weights_.end()) / size;
    const double square =
        std::transform_reduce(weights_.begin(), weights_.end(), weights_.begin(), 0.0) / size;
    if (mean * mean >= least_effective_share * square) return {};

    // Systematic resampling. Should rounding lose the last pick, the one before is repeated.
    parents_.clear();
    double owed = random.uniform();
    for (size_t i = 0; i < size; ++i) {
        for (owed += weights_[i] / mean; owed >= 1 && parents_.size() < size; --owed) parents_.push_back(i);
    }
    while (parents_.size() < size) parents_.push_back(parents_.back());
    for (DrawBatch& batch : batches_) batch.log_weights.fill(largest + std::log(mean));
    return parents_;
}

void Resampler::inherit(size_t variable, std::span<const uint16_t> sources) {
    constexpr size_t kCount = DrawBatch::kCount;
    row_.clear();
    for (const DrawBatch& batch : batches_)
        row_.insert(row_.end(), &batch.states[variable * kCount], &batch.states[variable * kCount] + kCount);
    for (size_t batch = 0; batch < batches_.size(); ++batch) {
        State* states = &batches_[batch].states[variable * kCount];
        for (size_t i = 0; i < kCount; ++i) states[i] = row_[sources[batch * kCount + i]];
    }
}

}  // namespace cavity::sampling

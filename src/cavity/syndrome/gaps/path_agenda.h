#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

namespace cavity::syndrome {

/// A bucket queue of the steps that a search could take, by their outlook in nats. It refuses a step that is
/// too far down to get a turn.
class PathAgenda {
  public:
    struct Step {
        uint32_t path, variable;
    };

    /// It keeps at least the best `room` steps.
    void reset(size_t room) {
        room_ = std::max<size_t>(room, 1);
        entries_.clear();
        buckets_.fill({});
        first_ = end_ = kBuckets;
        count_ = 0;
        limit_ = outlook_at(end_);
    }

    /// A step with this outlook or more is refused.
    float limit() const { return limit_; }

    void add(Step step, float outlook) {
        if (!(outlook < limit_)) return;
        const auto place =
            static_cast<size_t>(std::clamp((outlook - kLowest) * kBucketsPerNat, 0.F, end_ - 1.F));
        Bucket& bucket = buckets_[place];
        entries_.push_back({step, bucket.last});
        bucket = {static_cast<uint32_t>(entries_.size() - 1), bucket.count + 1};
        first_ = std::min(first_, place);
        for (++count_; count_ - buckets_[end_ - 1].count >= room_; limit_ = outlook_at(end_))
            count_ -= buckets_[--end_].count;
    }

    /// The best step, unless its outlook is above `most`.
    std::optional<Step> take(float most) {
        while (first_ < end_ && buckets_[first_].count == 0) ++first_;
        if (first_ >= end_ || outlook_at(first_) > most) return std::nullopt;
        Bucket& bucket = buckets_[first_];
        const Entry& entry = entries_[bucket.last];
        bucket = {entry.earlier, bucket.count - 1};
        --count_;
        return entry.step;
    }

    /// The sum of exp(-outlook) over the steps that are left, and one for those that it had to drop.
    double odds() const {
        const double ratio = std::exp(-1.0 / kBucketsPerNat);
        double sum = 0;
        for (size_t place = end_; place-- > first_;) sum = ratio * sum + buckets_[place].count;
        return sum * std::exp(-outlook_at(first_)) + (end_ < kBuckets ? std::exp(-limit_) : 0);
    }

  private:
    static constexpr float kLowest = -8, kBucketsPerNat = 4;
    static constexpr size_t kBuckets = 288;

    struct Entry {
        Step step;
        uint32_t earlier;  ///< In its bucket.
    };
    struct Bucket {
        uint32_t last = 0, count = 0;
    };

    static float outlook_at(size_t place) { return kLowest + static_cast<float>(place) / kBucketsPerNat; }

    std::vector<Entry> entries_;
    std::array<Bucket, kBuckets> buckets_;
    size_t first_ = 0, end_ = 0, count_ = 0, room_ = 0;
    float limit_ = 0;
};

}  // namespace cavity::syndrome

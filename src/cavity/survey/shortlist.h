#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace cavity::survey {

/// Keeps the variables with the lowest keys. Most that are offered cost one comparison.
class Shortlist {
  public:
    struct Entry {
        float key;
        uint32_t variable;
        auto operator<=>(const Entry&) const = default;
    };

    void restart(size_t count) {
        count_ = count;
        entries_.clear();
        bar_ = (count == 0 ? -1 : 1) * std::numeric_limits<float>::infinity();
    }
    /// A key that is NaN is never kept.
    void offer(float key, uint32_t variable) {
        if (!(key < bar_)) return;
        entries_.push_back({key, variable});
        if (entries_.size() == 2 * count_) trim();
    }
    std::span<const Entry> sorted() {
        if (entries_.size() > count_) trim();
        std::sort(entries_.begin(), entries_.end());
        return entries_;
    }

  private:
    void trim() {
        std::nth_element(entries_.begin(), entries_.begin() + count_ - 1, entries_.end());
        entries_.resize(count_);
        bar_ = entries_.back().key;
    }

    size_t count_ = 0;
    float bar_ = 0;
    std::vector<Entry> entries_;
};

}  // namespace cavity::survey

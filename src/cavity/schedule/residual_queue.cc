#include "cavity/schedule/residual_queue.h"

#include <algorithm>

namespace cavity::schedule {

void ResidualQueue::move(uint32_t node, uint8_t level) {
    if (levels_[node] == kAbsent) {
        ++size_;
    } else {
        std::vector<uint32_t>& old = waiting_[levels_[node]];
        old[places_[old.back()] = places_[node]] = old.back();
        old.pop_back();
    }
    levels_[node] = level;
    places_[node] = waiting_[level].size();
    waiting_[level].push_back(node);
    top_ = std::max(top_, level);
}

void ResidualQueue::sort_round() {
    constexpr size_t kNodesScannedPerSorted = 64;
    if (round_.size() * kNodesScannedPerSorted < levels_.size() || round_.size() == 1)
        return std::sort(round_.begin(), round_.end());
    auto level = levels_.begin();
    for (uint32_t& node : round_) {
        level = std::find(level, levels_.end(), kInRound);
        node = level++ - levels_.begin();
    }
}

uint32_t ResidualQueue::pop() {
    if (next_ == round_.size()) {
        while (waiting_[top_].empty()) --top_;
        std::vector<uint32_t>& highest = waiting_[top_];
        const size_t left = levels_.size() < kNodesForRounds ? highest.size() - 1 : 0;
        round_.assign(highest.begin() + left, highest.end());
        highest.resize(left);
        constexpr size_t kSpareRoom = 1024;
        if (left == 0 && highest.capacity() > kSpareRoom) highest.shrink_to_fit();
        for (const uint32_t node : round_) levels_[node] = kInRound;
        sort_round();
        next_ = 0;
    }
    --size_;
    levels_[round_[next_]] = kAbsent;
    return round_[next_++];
}

}  // namespace cavity::schedule

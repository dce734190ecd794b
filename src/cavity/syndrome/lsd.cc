#include "cavity/syndrome/lsd.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cavity/syndrome/osd.h"

namespace cavity {

LocalisedStatistics::LocalisedStatistics(const TannerGraph& graph)
    : graph_(graph), elimination_(graph.check_count()) {}

void LocalisedStatistics::solve(Shot& shot, std::span<const float> llrs, std::span<const float> weights,
                                Poll poll) {
    llrs_ = llrs;
    weights_ = weights;
    taken_.assign(llrs.size(), 0);
    elimination_.reset(shot.syndrome);
    clusters_.reset(0);
    opened_ = 0;
    open_clusters();

    shot.valid = false;
    Support unexplained;
    for (size_t round = 1; !elimination_.solved(); ++round) {
        if (round % 64 == 0) poll();
        elimination_.find_free_slots(elimination_.target_image(), unexplained);
        for (uint32_t& slot : unexplained) slot = clusters_.find(slot);
        std::ranges::sort(unexplained);
        unexplained.erase(std::unique(unexplained.begin(), unexplained.end()), unexplained.end());
        bool grew = false;
        for (const uint32_t cluster : unexplained) {
            if (clusters_.find(cluster) == cluster) grew |= grow(cluster);
        }
        if (!grew) return;
    }
    shot.valid = true;
    elimination_.find_columns(elimination_.target_image(), shot.correction);
}

void LocalisedStatistics::open_clusters() {
    if (offers_.size() < elimination_.slot_count()) offers_.resize(elimination_.slot_count());
    for (; opened_ < elimination_.slot_count(); ++opened_) {
        clusters_.add();
        offers_[opened_].clear();
        offer(opened_);
    }
}

void LocalisedStatistics::offer(uint32_t slot) {
    constexpr uint64_t kNoColumn = ~uint64_t{0};
    uint64_t best = kNoColumn;
    for (const uint32_t v : graph_.variables_of(elimination_.row_of(slot))) {
        best = std::min(best, taken_[v] || std::isinf(weights_[v]) ? kNoColumn : ranking_key(llrs_[v], v));
    }
    if (best == kNoColumn) return;
    std::vector<Offer>& heap = offers_[clusters_.find(slot)];
    heap.emplace_back(best, slot);
    std::ranges::push_heap(heap, std::greater());
}

bool LocalisedStatistics::grow(uint32_t cluster) {
    while (!offers_[cluster].empty()) {
        std::ranges::pop_heap(offers_[cluster], std::greater());
        const auto [key, slot] = offers_[cluster].back();
        offers_[cluster].pop_back();
        const auto column = static_cast<uint32_t>(key);
        const bool is_new = std::exchange(taken_[column], 1) == 0;
        offer(slot);
        if (!is_new) continue;
        elimination_.add_column(column, graph_.checks_of(column));
        open_clusters();
        for (const uint32_t row : graph_.checks_of(column)) merge(slot, elimination_.slot_of(row));
        return true;
    }
    return false;
}

void LocalisedStatistics::merge(uint32_t a, uint32_t b) {
    const auto [first, second] = std::minmax({clusters_.find(a), clusters_.find(b)});
    if (first == second) return;
    clusters_.join(first, second);
    std::vector<Offer>& heap = offers_[first];
    if (heap.size() < offers_[second].size()) heap.swap(offers_[second]);
    for (const Offer& moved : offers_[second]) {
        heap.push_back(moved);
        std::ranges::push_heap(heap, std::greater());
    }
}

}  // namespace cavity

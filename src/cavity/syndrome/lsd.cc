#include "cavity/syndrome/lsd.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cavity/syndrome/osd.h"

namespace cavity::syndrome {

LocalisedStatistics::LocalisedStatistics(const parity::TannerGraph& graph)
    : graph_(graph), elimination_(graph.check_count()) {}

void LocalisedStatistics::solve(Shot& shot, std::span<const float> llrs, std::span<const float> weights,
                                Poll poll) {
    llrs_ = llrs;
    weights_ = weights;
    taken_.assign(llrs.size(), 0);
    elimination_.reset(shot.syndrome);
    if (frontiers_.size() < shot.syndrome.size()) frontiers_.resize(shot.syndrome.size());
    for (const uint32_t row : shot.syndrome) {
        frontier_of(row).offers.clear();
        frontier_of(row).last_round = 0;
        offer(row);
    }

    // Each unsolved cluster has a seed row here. A seed is dropped once its cluster has merged with an
    // earlier seed's.
    Support seeds = shot.syndrome;
    shot.valid = false;
    for (size_t round = 1; !elimination_.solved(); ++round) {
        if (round % 64 == 0) poll();
        size_t kept = 0;
        for (const uint32_t seed : seeds) {
            if (frontier_of(seed).last_round == round) continue;
            if (elimination_.clusters()[elimination_.cluster_of(seed)].solved()) continue;
            if (!grow(seed)) return;
            frontier_of(seed).last_round = round;
            seeds[kept++] = seed;
        }
        seeds.resize(kept);
    }
    shot.valid = true;
    elimination_.find_solution(shot.correction);
}

void LocalisedStatistics::offer(uint32_t row) {
    constexpr uint64_t kNoColumn = ~uint64_t{0};
    uint64_t best = kNoColumn;
    for (const uint32_t v : graph_.variables_of(row)) {
        best = std::min(best, taken_[v] || std::isinf(weights_[v]) ? kNoColumn : ranking_key(llrs_[v], v));
    }
    if (best == kNoColumn) return;
    std::vector<Offer>& heap = frontier_of(row).offers;
    heap.emplace_back(best, row);
    std::ranges::push_heap(heap, std::greater());
}

/// Returns false if no column is left that touches the seed's cluster.
bool LocalisedStatistics::grow(uint32_t seed) {
    for (std::vector<Offer>& heap = frontier_of(seed).offers; !heap.empty();) {
        std::ranges::pop_heap(heap, std::greater());
        const auto [key, row] = heap.back();
        heap.pop_back();
        const auto column = static_cast<uint32_t>(key);
        const bool is_new = std::exchange(taken_[column], 1) == 0;
        offer(row);
        if (!is_new) continue;
        take(column);
        return true;
    }
    return false;
}

void LocalisedStatistics::take(uint32_t column) {
    const std::span<const uint32_t> rows = graph_.checks_of(column);
    clusters_before_.clear();
    for (const uint32_t row : rows) clusters_before_.push_back(elimination_.cluster_of(row));
    elimination_.add_column(column, rows);
    const uint32_t joined = elimination_.cluster_of(rows[0]);
    std::vector<Offer>& heap = frontiers_[joined].offers;
    for (size_t k = 0; k < rows.size(); ++k) {
        const uint32_t before = clusters_before_[k];
        if (before == parity::Elimination::kNone) {
            offer(rows[k]);
        } else if (before != joined) {
            for (const Offer& moved : frontiers_[before].offers) {
                heap.push_back(moved);
                std::ranges::push_heap(heap, std::greater());
            }
            frontiers_[before].offers.clear();
        }
    }
}

}  // namespace cavity::syndrome

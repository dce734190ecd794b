#pragma once

// Localised-statistics decoding (Hillmann et al. 2024).
//
// A cluster starts at each flipped check. In every round, each cluster that cannot yet explain its own part
// of the syndrome takes the likeliest column that touches it, and clusters that meet become one. Clusters
// share no rows, so one elimination serves them all, and it never sees the rest of the matrix.

#include "cavity/base/disjoint_sets.h"
#include "cavity/parity/elimination.h"
#include "cavity/syndrome/solver.h"

namespace cavity {

class LocalisedStatistics {
  public:
    explicit LocalisedStatistics(const TannerGraph& graph);

    /// Sets the shot's correction if its syndrome has a solution. A low LLR makes a column likely.
    void solve(Shot& shot, std::span<const float> llrs, std::span<const float> weights, Poll poll);

  private:
    /// A row of a cluster, under the `ranking_key` of its likeliest column not yet taken.
    using Offer = std::pair<uint64_t, uint32_t>;

    void open_clusters();
    void offer(uint32_t slot);
    bool grow(uint32_t cluster);
    void merge(uint32_t a, uint32_t b);

    const TannerGraph& graph_;
    std::span<const float> llrs_;
    std::span<const float> weights_;
    Elimination elimination_;
    DisjointSets clusters_;                   ///< Of slots.
    std::vector<std::vector<Offer>> offers_;  ///< A heap for each cluster.
    size_t opened_ = 0;
    std::vector<uint8_t> taken_;
};

}  // namespace cavity

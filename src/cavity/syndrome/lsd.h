#pragma once

// Localised-statistics decoding (Hillmann et al. 2024).
//
// A cluster starts at each flipped check. In every round, each cluster that cannot yet explain its own part
// of the syndrome takes the likeliest column that touches it, and clusters that meet become one. Clusters
// are those of the elimination, which never sees the rest of the matrix.

#include "cavity/parity/elimination.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

class LocalisedStatistics {
  public:
    explicit LocalisedStatistics(const parity::TannerGraph& graph);

    /// Sets the shot's correction if its syndrome has a solution. A low LLR makes a column likely.
    void solve(Shot& shot, std::span<const float> llrs, std::span<const float> weights, Poll poll);

  private:
    /// The `ranking_key` of a row's likeliest column not yet taken, and that row.
    using Offer = std::pair<uint64_t, uint32_t>;

    struct Frontier {
        std::vector<Offer> offers;  ///< A heap.
        size_t last_round = 0;      ///< The round in which the cluster last grew.
    };

    Frontier& frontier_of(uint32_t row) { return frontiers_[elimination_.cluster_of(row)]; }
    void offer(uint32_t row);
    bool grow(uint32_t seed);
    void take(uint32_t column);

    const parity::TannerGraph& graph_;
    std::span<const float> llrs_;
    std::span<const float> weights_;
    parity::Elimination elimination_;
    std::vector<Frontier> frontiers_;  ///< One for each cluster.
    Support clusters_before_;
    std::vector<uint8_t> taken_;
};

}  // namespace cavity::syndrome

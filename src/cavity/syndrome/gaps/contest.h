#pragma once

#include "cavity/syndrome/standings.h"

namespace cavity::syndrome {

/// What a `CycleCensus` found around one correction.
struct Census {
    struct Rival {
        uint64_t logical_class;
        double cost;  ///< That of its cheapest cycle.
        double gap;   ///< By the sum over all its cycles.
    };

    uint64_t logical_class = 0;  ///< The correction's.
    std::vector<Rival> rivals;
    /// -ln of the odds that were left unexplored. It is low where many partial explanations crowd together.
    double depth = INFINITY;
};

/// A solved syndrome on one graph, and what is known of the classes that compete for it.
struct Contest {
    std::vector<parity::PriorChange> changes;
    Standings standings;
    /// The lead over a rival that the decoder saw, and did not keep.
    double decoder_lead = INFINITY;
    uint32_t decoder_sweeps = 0;  ///< What the decoder spent on it, if that is known.
    Census census;
    /// What Relay-BP has spent on it, and how many corrections that drew.
    uint32_t sweeps = 0, draws = 0;
    bool was_matched = false;  ///< Whether matching has sought rivals in its place.
};

/// One thread's means of adding rivals to the standings of contests on one graph.
class RivalFinder {
  public:
    virtual ~RivalFinder() = default;
    virtual void find_rivals(std::span<Contest> contests, Poll poll) = 0;
};

/// The gap of an answer that either of two independent rivals may overturn.
inline double joint_gap(double first, double second) {
    const double least = std::min(first, second);
    if (std::isinf(least)) return least;
    // The odds of exactly one of two events are (a + b) / (1 + a b).
    const double gap =
        least - std::log1p(std::exp(-std::abs(first - second))) + std::log1p(std::exp(-first - second));
    return std::max(0.0, gap);
}

}  // namespace cavity::syndrome

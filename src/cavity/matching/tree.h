#pragma once

#include <vector>

#include "cavity/matching/agenda.h"
#include "cavity/matching/poller.h"
#include "cavity/matching/regions.h"

namespace cavity::matching {

/// Grows one alternating tree of regions at a time, while all other regions rest.
///
/// The root is unmatched. Regions at an even depth grow, and those at an odd depth shrink, so the links
/// between them stay tight. A growing region's parent is its mate, and a shrinking region's is at the end of
/// `to_parent`. Links name visits and not regions, so they need no repair when blossoms come and go.
class Tree {
  public:
    enum class Outcome : uint8_t {
        matched,
        unfinished,  ///< It grew as far as it was allowed to. The radii keep that progress.
        impossible,  ///< It fills a component that has an odd number of events and no boundary.
    };

    Tree(Flood& flood, Regions& regions) : flood_(flood), regions_(regions) {}

    /// Grows a tree from an unmatched, outermost region, by a radius of at most `allowance`.
    Outcome grow(uint32_t root, Length allowance, Poller& poller);

  private:
    // These act on a forecast that is due. The last two return whether the root is now matched.
    void on_collapse(uint32_t region);
    bool on_contact(uint32_t visit, uint32_t arc);
    bool on_approach(uint32_t visit, uint32_t arc);

    /// Handles a link from a growing region to a resting one, and returns whether the root is now matched.
    bool meet_resting(Link link);
    /// Matches a growing region by `link`, and flips the matches on the way from there to the root.
    void augment(Link link);
    /// Makes a blossom of the cycle that a link between two growing regions closes.
    void close_cycle(Link link);
    uint32_t common_ancestor(uint32_t first, uint32_t second);
    /// Replaces a shrinking blossom by a path of its children. The others leave the tree.
    void shatter(uint32_t blossom);
    /// Links the parent and the mate of a ball that has shrunk to nothing, through its centre.
    Link link_through(uint32_t ball);

    void start_growing(uint32_t region);
    void start_shrinking(uint32_t region);
    void set_rate(Ball& ball, int8_t rate);

    void forecast_contacts(uint32_t visit);
    void forecast_contact(uint32_t visit, uint32_t block);
    /// Growing neighbours took a region for empty space while it shrank. If it stops, they meet it sooner.
    void forecast_approaches(uint32_t region);
    Length collapse_time(uint32_t region);
    Length approach_time(uint32_t visit, uint32_t arc) const;

    Flood& flood_;
    Regions& regions_;
    Agenda agenda_;
    Length now_ = kStartTime;
    std::vector<Ball*> moved_;      ///< Every ball that has had a rate in this tree, perhaps more than once.
    std::vector<uint32_t> turned_;  ///< The children of a new blossom that were shrinking.
};

}  // namespace cavity::matching

#pragma once

#include "cavity/matching/flood.h"

namespace cavity::matching {

/// A shortest path between two events whose balls touch, or from one to the boundary. It consists of the
/// paths of two visits and an arc between them.
struct Link {
    uint32_t from;
    uint32_t to;
    uint32_t arc;

    Link reversed() const { return {to, from, arc}; }
};

/// A single ball, or a blossom: an odd cycle of regions, each touching the next. Each of its links has its
/// `from` end inside it.
struct Region {
    Link match;  ///< It leads to `kNothing` while the region is unmatched.
    uint32_t first_ball;
    uint32_t last_ball;
    uint32_t ball_count;
    uint32_t mark;  ///< For the tree's search for a common ancestor.
    Length floor;   ///< The radius of the first ball at which the region's own dual variable is 0.

    Link to_parent;  ///< Set while it shrinks in a tree.

    // These are set while it is a child of a blossom.
    uint32_t blossom;
    Link to_next;
    uint32_t next;

    /// A blossom shares its first ball with this child, so the balls of this child keep their leader.
    /// Otherwise deeply nested blossoms would take quadratic time.
    uint32_t largest_child;
};

/// The regions of one syndrome, and how they nest.
class Regions {
  public:
    explicit Regions(Flood& flood) : flood_(flood) {}

    /// Makes each of the flood's balls an unmatched region.
    void reset();

    Region& operator[](uint32_t region) { return regions_[region]; }
    uint32_t count() const { return regions_.size(); }
    bool is_blossom(uint32_t region) const { return region >= flood_.ball_count(); }
    bool is_outermost(uint32_t region) const {
        return flood_.region_of(regions_[region].first_ball) == region;
    }
    const Ball& first_ball(uint32_t region) const { return flood_.ball(regions_[region].first_ball); }
    /// The outermost region at the far end of a region's match.
    uint32_t mate(uint32_t region) const { return flood_.region_of(regions_[region].match.to); }

    void for_each_ball(uint32_t region, const auto& use) {
        const uint32_t last = regions_[region].last_ball;
        for (uint32_t ball = regions_[region].first_ball;; ball = flood_.ball(ball).next) {
            use(flood_.ball(ball));
            if (ball == last) break;
        }
    }

    void for_each_visit(uint32_t region, const auto& use) {
        for_each_ball(region, [&](const Ball& ball) {
            for (uint32_t visit = ball.last_visit; visit != kNothing; visit = flood_.visit(visit).earlier)
                use(visit);
        });
    }

    void match(uint32_t region, uint32_t other, Link link) {
        regions_[region].match = link;
        regions_[other].match = link.reversed();
    }

    /// Makes a blossom of the cycle that `next` leads round from `base`. It takes over the match of `base`.
    void wrap(uint32_t base, Length time);

    /// Makes a blossom's children outermost, and matches them. Returns the one that inherits its match.
    uint32_t unwrap(uint32_t blossom);

    /// Hands the match of every blossom down to its balls. Every outermost region must be matched.
    void match_balls();

  private:
    void set_leader(uint32_t region, uint32_t leader);
    /// Gives a blossom's match to one child, and pairs the others along the cycle.
    void match_children(uint32_t base, Link link);

    Flood& flood_;
    Buffer<Region> regions_;
};

}  // namespace cavity::matching

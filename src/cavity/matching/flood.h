#pragma once

#include <algorithm>

#include "cavity/matching/arcs.h"

namespace cavity::matching {

/// Balls, their central visits and their one-ball regions share a number. The first two stand for empty space
/// and for the boundary, and the events follow in the syndrome's order.
constexpr uint32_t kNothing = 0, kBoundary = 1, kFirstEvent = 2;

/// Each tree starts its clock here. So early a start makes the intercept of a growing ball large and that of
/// a shrinking ball negative, which lets `Flood::contact_time` treat all balls alike.
constexpr Length kStartTime = -2 * kBeyondAnyPath;
constexpr Length kNever = kStartTime + kBeyondAnyPath;

/// The part of the graph within some radius of an event. The radius is the sum of the dual variables of the
/// event and of the blossoms around it.
struct Ball {
    Length intercept;
    uint32_t leader;      ///< The first ball of the outermost region that holds this one.
    uint32_t region;      ///< That region, but only in its leader.
    int8_t rate;          ///< 1, 0 or -1.
    bool is_growing;      ///< Whether `rate` is 1.
    uint32_t last_visit;  ///< The farthest.
    uint32_t next;        ///< In its region.

    Length radius(Length time) const { return intercept + rate * time; }
    void set_rate(int8_t new_rate, Length time) {
        intercept += (rate - new_rate) * time;
        rate = new_rate;
        is_growing = new_rate > 0;
    }
};

/// A ball's arrival at a node. Visits never change, so a chain of them still spells a shortest path after
/// the ball has receded.
struct Visit {
    Length distance;
    uint32_t ball;
    uint32_t node;
    uint32_t arc;      ///< By which the ball came.
    uint32_t origin;   ///< The visit at that arc's tail, or `kNothing` at the ball's centre.
    uint32_t earlier;  ///< The ball's last visit before this one.
};

/// When a growing ball will have crossed an arc, or met another ball on it.
struct Contact {
    Length time;
    uint32_t arc;
};

/// Records which ball covers each node.
///
/// A shrinking ball does no work. Its visits beyond its radius are *stale*: other balls take them for empty
/// space, and it drops them only if it grows again.
class Flood {
  public:
    Flood(const MatchingGraph& graph, std::span<const float> weights);

    /// Erases the last syndrome's balls, and puts one of radius 0 on each event.
    void reset(std::span<const uint32_t> syndrome);

    const MatchingGraph& graph() const { return graph_; }
    Arcs& arcs() { return arcs_; }
    const Arcs& arcs() const { return arcs_; }
    uint32_t ball_count() const { return balls_.size(); }
    Ball& ball(uint32_t index) { return balls_[index]; }
    const Ball& ball(uint32_t index) const { return balls_[index]; }
    const Visit& visit(uint32_t index) const { return visits_[index]; }
    uint32_t visit_at(uint32_t node) const { return visit_at_[node]; }
    const Ball& ball_of(uint32_t visit) const { return balls_[visits_[visit].ball]; }
    uint32_t region_of(uint32_t visit) const { return balls_[ball_of(visit).leader].region; }

    /// How far a visit's ball reaches past its node. It is negative if the visit is stale.
    Length overhang(uint32_t visit, Length time) const {
        return ball_of(visit).radius(time) - visits_[visit].distance;
    }

    /// When the growing ball of `visit` makes contact along an arc out of its node, if no rate changes.
    Length contact_time(uint32_t visit, uint32_t arc) const {
        return contact_time(lag(visit), ball_of(visit).leader, arcs_[arc]);
    }

    /// The first contact along the arcs of the block that starts at `block`.
    Contact first_contact(uint32_t visit, uint32_t block) const {
        const Length own_lag = lag(visit);
        const uint32_t leader = ball_of(visit).leader;
        const Arc* const arcs = &arcs_[block];
        // Each time carries its arc's place in its low bits, so one minimum finds both.
        Length first = 0;
        for (uint32_t place = 0; place < graph_.block_size(); ++place)
            first = std::min(first,
                             contact_time(own_lag, leader, arcs[place]) << MatchingGraph::kPlaceBits | place);
        return {first >> MatchingGraph::kPlaceBits,
                block + static_cast<uint32_t>(first & (MatchingGraph::kMaxBlockSize - 1))};
    }

    /// Starts loading a node's first block, which in a long experiment is rarely in the cache. Unless it is
    /// inlined, g++ drops the call of a function that only prefetches.
    [[gnu::always_inline]] void prefetch_arcs(uint32_t node) const {
        const uint32_t first = graph_.first_arc(node);
        __builtin_prefetch(&arcs_[first]);
        __builtin_prefetch(&arcs_[first + graph_.block_size() - 1]);
    }

    /// On a large graph, starts loading the nodes that trees from these events are likely to search.
    [[gnu::always_inline]] void prefetch_surroundings(std::span<const uint32_t> events) const {
        constexpr size_t kCacheBytes = 2 << 20;
        if (graph_.arc_count() * sizeof(Arc) <= kCacheBytes) return;
        for (const uint32_t event : events) prefetch_arcs(visits_[event].node);
        for (const uint32_t event : events) {
            const uint32_t node = visits_[event].node;
            for (const Arc& arc : std::span(&arcs_[graph_.first_arc(node)], graph_.block_size()))
                prefetch_arcs(arc.head == graph_.boundary() ? node : arc.head);
        }
    }

    /// Extends the ball of `origin` over an arc, and returns the new visit.
    uint32_t cover(uint32_t origin, uint32_t arc);

    /// Drops a ball's stale visits, as it must before it grows.
    void trim(Ball& ball, Length time);

    /// Returns a visit that covers no node, and whose path is that of `origin` and one more arc.
    uint32_t append_arc(uint32_t origin, uint32_t arc);

  private:
    /// The time at which the growing ball of a visit reached its node, or would have at its present rate.
    Length lag(uint32_t visit) const { return visits_[visit].distance - ball_of(visit).intercept; }

    /// The contact is at the far node, less the overhang of a ball that rests there, or halfway to a ball
    /// that grows. Within a region the result is 0, which is after `kNever`. These cases are unpredictable,
    /// so there is no branch.
    Length contact_time(Length lag, uint32_t leader, Arc arc) const {
        const Visit& there = visits_[visit_at_[arc.head]];
        const Ball& other = balls_[there.ball];
        const Length time =
            (lag + arc.length - std::max<Length>(other.intercept - there.distance, 0)) >> other.is_growing;
        return time & -Length{other.leader != leader};
    }

    const MatchingGraph& graph_;
    Arcs arcs_;
    Buffer<uint32_t> visit_at_;
    Buffer<Visit> visits_;
    Buffer<Ball> balls_;
};

}  // namespace cavity::matching

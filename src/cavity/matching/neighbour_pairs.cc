#include "cavity/matching/neighbour_pairs.h"

namespace cavity::matching {

[[gnu::flatten]] std::span<uint32_t> NeighbourPairs::match(Poller& poller) {
    constexpr uint32_t kPrefetchedEvents = 8;
    const uint32_t end = flood_.ball_count();
    limits_.resize(end);
    limits_[kNothing] = limits_[kBoundary] = kNothing;
    for (uint32_t event = kFirstEvent; event < end; ++event) {
        poller.step();
        flood_.prefetch_arcs(flood_.visit(std::min(event + kPrefetchedEvents, end - 1)).node);
        set_radius(event);
    }

    // Which events are matched is unpredictable, so this loop has no branch.
    unmatched_.resize(end);
    size_t count = 0;
    for (uint32_t event = kFirstEvent; event < end; ++event) {
        const uint32_t other = limits_[event];
        const bool is_matched = (other == kBoundary) | (limits_[other] == event);
        regions_[event].match.to = is_matched * other;
        unmatched_[count] = event;
        count += !is_matched;
    }
    return std::span(unmatched_).first(count);
}

void NeighbourPairs::set_radius(uint32_t event) {
    const uint32_t node = flood_.visit(event).node;
    // Each radius carries its arc in its low half, so one minimum finds both.
    uint64_t least = UINT64_MAX;
    for (uint32_t arc = flood_.graph().first_arc(node); arc < flood_.graph().end_arc(node); ++arc) {
        const auto [head, length] = flood_.arcs()[arc];
        const bool is_shared = flood_.visit_at(head) >= kFirstEvent;
        least = std::min(least, uint64_t{length >> is_shared} << 32 | arc);
    }
    const uint32_t arc = least, other = flood_.visit_at(flood_.arcs()[arc].head);
    flood_.ball(event).intercept = least >> 32;
    regions_[event].match.arc = arc;
    limits_[event] = other == event ? kNothing : other;
}

}  // namespace cavity::matching

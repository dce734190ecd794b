#include "cavity/matching/flood.h"

namespace cavity::matching {

Flood::Flood(const MatchingGraph& graph, std::span<const float> weights)
    : graph_(graph), arcs_(graph, weights), visit_at_(graph.check_count() + 1, kNothing) {
    // Empty space is a stale visit, and the boundary is a ball that never moves.
    visits_ = {{.distance = 1, .ball = kNothing}, {.ball = kBoundary}};
    balls_ = {{.leader = kNothing, .region = kNothing}, {.leader = kBoundary, .region = kBoundary}};
    visit_at_[graph.boundary()] = kBoundary;
}

void Flood::reset(std::span<const uint32_t> syndrome) {
    for (const Visit& visit : std::span(visits_).subspan(kFirstEvent)) visit_at_[visit.node] = kNothing;
    visits_.resize(kFirstEvent + syndrome.size());
    balls_.resize(kFirstEvent + syndrome.size());
    uint32_t event = kFirstEvent;
    for (const uint32_t node : syndrome) {
        visits_[event] = {.ball = event, .node = node};
        balls_[event] = {.leader = event, .region = event, .last_visit = event};
        visit_at_[node] = event++;
    }
}

uint32_t Flood::cover(uint32_t origin, uint32_t arc) {
    const uint32_t index = visits_.size(), ball = visits_[origin].ball;
    const auto [head, length] = arcs_[arc];
    Visit& visit = visits_.emplace_back();
    visit = {visits_[origin].distance + length, ball, head, arc, origin, balls_[ball].last_visit};
    return visit_at_[head] = balls_[ball].last_visit = index;
}

void Flood::trim(Ball& ball, Length time) {
    // Visits right on the rim go too, since another ball may have taken their nodes.
    const Length radius = std::max<Length>(ball.radius(time), 1);
    while (visits_[ball.last_visit].distance >= radius) {
        const Visit& stale = visits_[ball.last_visit];
        if (visit_at_[stale.node] == ball.last_visit) visit_at_[stale.node] = kNothing;
        ball.last_visit = stale.earlier;
    }
}

uint32_t Flood::append_arc(uint32_t origin, uint32_t arc) {
    visits_.push_back(
        {.ball = visits_[origin].ball, .node = visits_[origin].node, .arc = arc, .origin = origin});
    return visits_.size() - 1;
}

}  // namespace cavity::matching

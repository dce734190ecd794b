#include "cavity/matching/regions.h"

#include <utility>

namespace cavity::matching {

void Regions::reset() {
    regions_.resize(flood_.ball_count());
    for (uint32_t ball = 0; ball < regions_.size(); ++ball) {
        // The other fields are written before they are read, and most regions never need them.
        Region& region = regions_[ball];
        region.match = {ball, kNothing, 0};
        region.first_ball = region.last_ball = ball;
        region.ball_count = 1;
        region.mark = 0;
        region.floor = 0;
    }
}

void Regions::wrap(uint32_t base, Length time) {
    uint32_t largest = base;
    for (uint32_t child = regions_[base].next; child != base; child = regions_[child].next) {
        if (regions_[child].ball_count > regions_[largest].ball_count) largest = child;
    }
    Region blossom{.match = regions_[base].match,
                   .first_ball = regions_[largest].first_ball,
                   .last_ball = regions_[largest].last_ball,
                   .ball_count = regions_[largest].ball_count,
                   .floor = first_ball(largest).radius(time),
                   .largest_child = largest};
    const uint32_t index = regions_.size();
    for (uint32_t child = regions_[largest].next; child != largest; child = regions_[child].next) {
        flood_.ball(blossom.last_ball).next = regions_[child].first_ball;
        blossom.last_ball = regions_[child].last_ball;
        blossom.ball_count += regions_[child].ball_count;
        regions_[child].blossom = index;
        set_leader(child, blossom.first_ball);
    }
    regions_[largest].blossom = flood_.ball(blossom.first_ball).region = index;
    regions_.push_back(blossom);
}

uint32_t Regions::unwrap(uint32_t blossom) {
    const uint32_t largest = regions_[blossom].largest_child;
    flood_.ball(regions_[largest].first_ball).region = largest;
    for (uint32_t child = regions_[largest].next; child != largest; child = regions_[child].next) {
        set_leader(child, regions_[child].first_ball);
        flood_.ball(regions_[child].first_ball).region = child;
    }
    const Link link = std::exchange(regions_[blossom].match, {});
    const uint32_t base = flood_.region_of(link.from);
    match_children(base, link);
    return base;
}

void Regions::match_balls() {
    // A blossom is younger than its children, so it has its final match when its turn comes. One that was
    // unwrapped, or that lay on the way down from an outer one, has none left to hand down.
    for (uint32_t blossom = regions_.size() - 1; is_blossom(blossom); --blossom) {
        const Link link = regions_[blossom].match;
        if (link.to == kNothing) continue;
        for (uint32_t child = flood_.visit(link.from).ball; child != blossom;) {
            match_children(child, link);
            if (is_blossom(child)) regions_[child].match.to = kNothing;
            child = regions_[child].blossom;
        }
    }
}

void Regions::set_leader(uint32_t region, uint32_t leader) {
    for_each_ball(region, [&](Ball& ball) { ball.leader = leader; });
}

void Regions::match_children(uint32_t base, Link link) {
    regions_[base].match = link;
    for (uint32_t child = regions_[base].next; child != base;) {
        const uint32_t partner = regions_[child].next;
        match(child, partner, regions_[child].to_next);
        child = regions_[partner].next;
    }
}

}  // namespace cavity::matching

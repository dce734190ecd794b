#include "cavity/matching/regions.h"

namespace cavity::matching {

void Regions::reset() {
    regions_.resize(flood_.ball_count());
    for (uint32_t ball = 0; ball < regions_.size(); ++ball)
        regions_[ball] = {.first_ball = ball, .last_ball = ball};
}

uint32_t Regions::wrap(uint32_t base, Length time) {
    const uint32_t blossom = regions_.size();
    uint32_t last = base;
    for (uint32_t child = regions_[base].next; child != base; child = regions_[child].next) {
        flood_.ball(regions_[last].last_ball).next = regions_[child].first_ball;
        regions_[child].blossom = blossom;
        last = child;
    }
    regions_[base].blossom = blossom;
    regions_.push_back({.match = regions_[base].match,
                        .first_ball = regions_[base].first_ball,
                        .last_ball = regions_[last].last_ball,
                        .floor = first_ball(base).radius(time)});
    for_each_ball(blossom, [&](Ball& ball) { ball.region = blossom; });
    return blossom;
}

uint32_t Regions::unwrap(uint32_t blossom) {
    const Link link = regions_[blossom].match;
    uint32_t base = flood_.visit(link.from).ball;
    while (regions_[base].blossom != blossom) base = regions_[base].blossom;
    uint32_t child = base;
    do {
        regions_[child].blossom = kNothing;
        for_each_ball(child, [&](Ball& ball) { ball.region = child; });
        child = regions_[child].next;
    } while (child != base);
    match_children(base, link);
    regions_[blossom].match.to = kNothing;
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

void Regions::match_children(uint32_t base, Link link) {
    regions_[base].match = link;
    for (uint32_t child = regions_[base].next; child != base;) {
        const uint32_t partner = regions_[child].next;
        match(child, partner, regions_[child].to_next);
        child = regions_[partner].next;
    }
}

}  // namespace cavity::matching

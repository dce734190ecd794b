#include "cavity/matching/tree.h"

#include <utility>

namespace cavity::matching {

[[gnu::flatten]] Tree::Outcome Tree::grow(uint32_t root, Length allowance, Poller& poller) {
    const Length horizon = std::min(kStartTime + allowance, kNever - 1);
    agenda_.reset(horizon);
    now_ = kStartTime;
    start_growing(root);

    bool is_matched = false;
    while (!is_matched && !agenda_.empty()) {
        poller.step();
        const Forecast due = agenda_.take_first();
        now_ = due.time();
        if (due.kind() == Forecast::Kind::contact) {
            is_matched = on_contact(due.subject, due.arc);
        } else if (due.kind() == Forecast::Kind::collapse) {
            on_collapse(due.subject);
        } else {
            is_matched = on_approach(due.subject, due.arc);
        }
    }

    Outcome outcome = Outcome::matched;
    if (!is_matched) {
        outcome = agenda_.first_ignored() == kNever ? Outcome::impossible : Outcome::unfinished;
        if (outcome == Outcome::unfinished) now_ = horizon;
    }
    for (Ball* const ball : moved_) ball->set_rate(0, now_);
    moved_.clear();
    return outcome;
}

void Tree::on_collapse(uint32_t region) {
    const bool is_shrinking = regions_.is_outermost(region) && regions_.first_ball(region).rate < 0;
    if (!is_shrinking || collapse_time(region) != now_) return;
    if (regions_.is_blossom(region)) {
        shatter(region);
    } else {
        close_cycle(link_through(region));
    }
}

bool Tree::on_contact(uint32_t visit, uint32_t arc) {
    if (flood_.contact_time(visit, arc) == now_) {
        const uint32_t other = flood_.visit_at(flood_.arcs()[arc].head);
        const Ball& ball = flood_.ball_of(other);
        // A shrinking ball has left the node by now, or leaves it at this moment.
        if (ball.rate < 0 || flood_.overhang(other, now_) < 0) {
            forecast_contacts(flood_.cover(visit, arc));
        } else if (ball.is_growing) {
            close_cycle({visit, other, arc});
        } else if (meet_resting({visit, other, arc})) {
            return true;
        }
    }
    forecast_contact(visit, arc - arc % flood_.graph().block_size());
    return false;
}

bool Tree::on_approach(uint32_t visit, uint32_t arc) {
    if (flood_.ball_of(visit).rate != 0 || approach_time(visit, arc) != now_) return false;
    return meet_resting({flood_.visit_at(flood_.arcs()[arc].head), visit, arc});
}

bool Tree::meet_resting(Link link) {
    const uint32_t region = flood_.region_of(link.to);
    // The boundary takes any number of matches, and gives up any of them.
    if (region == kBoundary || regions_[region].match.to < kFirstEvent) {
        regions_[region].match = link.reversed();
        augment(link);
        return true;
    }
    regions_[region].to_parent = link.reversed();
    start_shrinking(region);
    start_growing(regions_.mate(region));
    return false;
}

void Tree::augment(Link link) {
    while (true) {
        const uint32_t former = std::exchange(regions_[flood_.region_of(link.from)].match, link).to;
        if (former == kNothing) return;
        Region& parent = regions_[flood_.region_of(former)];
        parent.match = parent.to_parent;
        link = parent.to_parent.reversed();
    }
}

void Tree::close_cycle(Link link) {
    const uint32_t first = flood_.region_of(link.from), second = flood_.region_of(link.to);
    const uint32_t base = common_ancestor(first, second);
    const auto chain = [&](uint32_t region, uint32_t next, Link to_next) {
        regions_[region].next = next;
        regions_[region].to_next = to_next;
    };

    // The cycle runs down from the base to the first region, and up again from the second.
    turned_.clear();
    for (uint32_t region = first; region != base;) {
        const uint32_t parent = turned_.emplace_back(regions_.mate(region));
        const uint32_t grandparent = flood_.region_of(regions_[parent].to_parent.to);
        chain(parent, region, regions_[parent].match);
        chain(grandparent, parent, regions_[parent].to_parent.reversed());
        region = grandparent;
    }
    chain(first, second, link);
    for (uint32_t region = second; region != base;) {
        const uint32_t parent = turned_.emplace_back(regions_.mate(region));
        const uint32_t grandparent = flood_.region_of(regions_[parent].to_parent.to);
        chain(region, parent, regions_[region].match);
        chain(parent, grandparent, regions_[parent].to_parent);
        region = grandparent;
    }
    regions_.wrap(base, now_);

    // A search ignores the nodes of its own region, so all stale visits must go before the first search.
    for (const uint32_t child : turned_)
        regions_.for_each_ball(child, [&](Ball& ball) { flood_.trim(ball, now_); });
    for (const uint32_t child : turned_) start_growing(child);
}

uint32_t Tree::common_ancestor(uint32_t first, uint32_t second) {
    // Each search ends in a new blossom, so the number of regions tells its marks from earlier ones.
    const uint32_t mark = regions_.count();
    for (;; std::swap(first, second)) {
        if (first == kNothing) continue;
        if (std::exchange(regions_[first].mark, mark) == mark) return first;
        const uint32_t parent = regions_.mate(first);
        first = parent == kNothing ? kNothing : flood_.region_of(regions_[parent].to_parent.to);
    }
}

void Tree::shatter(uint32_t blossom) {
    const Link to_parent = regions_[blossom].to_parent;
    const uint32_t bottom = regions_.unwrap(blossom), top = flood_.region_of(to_parent.from);
    regions_[top].to_parent = to_parent;

    // Of the two ways round the cycle from the top to the bottom, the tree takes the one that starts with a
    // match. It lies between `first` and `last` in the cycle's own direction.
    const bool runs_down = regions_.mate(top) == regions_[top].next;
    const uint32_t first = runs_down ? top : bottom, last = runs_down ? bottom : top;
    for (uint32_t child = regions_[last].next; child != first; child = regions_[child].next)
        regions_.for_each_ball(child, [&](Ball& ball) { set_rate(ball, 0); });
    for (uint32_t child = first; child != last;) {
        const uint32_t growing = regions_[child].next, next = regions_[growing].next;
        if (runs_down) {
            regions_[next].to_parent = regions_[growing].to_next.reversed();
        } else {
            regions_[child].to_parent = regions_[child].to_next;
        }
        start_shrinking(child);
        start_growing(growing);
        child = next;
    }
    start_shrinking(last);
    for (uint32_t child = regions_[last].next; child != first; child = regions_[child].next)
        forecast_approaches(child);
}

Link Tree::link_through(uint32_t ball) {
    const Link up = regions_[ball].to_parent, down = regions_[ball].match;
    uint32_t end = flood_.append_arc(up.to, up.arc);
    for (uint32_t visit : {up.from, down.from}) {
        for (; visit != ball; visit = flood_.visit(visit).origin)
            end = flood_.append_arc(end, flood_.visit(visit).arc);
    }
    return {end, down.to, down.arc};
}

void Tree::start_growing(uint32_t region) {
    regions_.for_each_ball(region, [&](Ball& ball) {
        flood_.trim(ball, now_);
        set_rate(ball, 1);
    });
    regions_.for_each_visit(region, [&](uint32_t visit) { forecast_contacts(visit); });
}

void Tree::start_shrinking(uint32_t region) {
    // The children of a shattered blossom are shrinking already.
    if (regions_.first_ball(region).rate == 0)
        regions_.for_each_ball(region, [&](Ball& ball) { set_rate(ball, -1); });
    agenda_.add(collapse_time(region), Forecast::Kind::collapse, region);
}

void Tree::set_rate(Ball& ball, int8_t rate) {
    if (ball.rate == 0) moved_.push_back(&ball);
    ball.set_rate(rate, now_);
}

void Tree::forecast_contacts(uint32_t visit) {
    const MatchingGraph& graph = flood_.graph();
    const uint32_t node = flood_.visit(visit).node, end = graph.end_arc(node);
    for (uint32_t block = graph.first_arc(node); block < end; block += graph.block_size())
        forecast_contact(visit, block);
}

void Tree::forecast_contact(uint32_t visit, uint32_t block) {
    const Contact first = flood_.first_contact(visit, block);
    agenda_.add(first.time, Forecast::Kind::contact, visit, first.arc);
}

void Tree::forecast_approaches(uint32_t region) {
    regions_.for_each_visit(region, [&](uint32_t visit) {
        const uint32_t node = flood_.visit(visit).node;
        for (uint32_t arc = flood_.graph().first_arc(node); arc < flood_.graph().end_arc(node); ++arc)
            agenda_.add(approach_time(visit, arc), Forecast::Kind::approach, visit, arc);
    });
}

Length Tree::collapse_time(uint32_t region) {
    return regions_.first_ball(region).intercept - regions_[region].floor;
}

Length Tree::approach_time(uint32_t visit, uint32_t arc) const {
    const auto [head, length] = flood_.arcs()[arc];
    const uint32_t other = flood_.visit_at(head);
    const Length overhang = flood_.overhang(visit, now_);
    const bool holds_node = overhang >= 0 && flood_.visit_at(flood_.visit(visit).node) == visit;
    if (!holds_node || !flood_.ball_of(other).is_growing) return kNever;
    return now_ + length - overhang - flood_.overhang(other, now_);
}

}  // namespace cavity::matching

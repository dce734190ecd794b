#include "cavity/pairwise/min_cut.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/costs.h"

namespace cavity::pairwise {

void MinCut::activate(Node node) {
    if (!std::exchange(nodes_[node].is_active, true)) active_.push_back(node);
}

std::optional<Field::Link> MinCut::grow(Node node) {
    const Place& own = nodes_[node];
    for (const Field::Link link : field_.links[node]) {
        ++steps_;
        if (capacity(node, link, own.tree == Tree::source) == 0) continue;
        Place& other = nodes_[link.neighbour];
        if (other.tree != Tree::none && other.tree != own.tree) return link;
        // A neighbour in the same tree changes its parent only for a shorter path.
        if (other.tree == own.tree && (other.depth_time > own.depth_time || other.depth <= own.depth + 1))
            continue;
        if (other.tree == Tree::none) activate(link.neighbour);
        other = {field_.place_of(link.neighbour, link.edge), own.depth + 1, own.depth_time, own.tree,
                 other.is_active};
    }
    return std::nullopt;
}

// Flow runs from parent to child in the source's tree, and from child to parent in the sink's.
double MinCut::push(Node node, Field::Link bridge) {
    const bool is_from_source = nodes_[node].tree == Tree::source;
    double flow = capacity(node, bridge, is_from_source);
    for (Node at : {node, bridge.neighbour}) {
        const bool is_sinks = nodes_[at].tree == Tree::sink;
        for (; nodes_[at].parent != kTerminal; ++steps_) {
            const Field::Link up = field_.links.items[nodes_[at].parent];
            flow = std::min(flow, capacity(at, up, is_sinks));
            at = up.neighbour;
        }
        flow = std::min(flow, std::abs(leanings[at]));
    }

    capacity(node, bridge, is_from_source) -= flow;
    capacity(node, bridge, !is_from_source) += flow;
    const auto cut_off = [&](Node at) {
        nodes_[at].parent = kOrphan;
        orphans_.push_front(at);
    };
    for (Node at : {node, bridge.neighbour}) {
        const bool is_sinks = nodes_[at].tree == Tree::sink;
        while (nodes_[at].parent != kTerminal) {
            const Field::Link up = field_.links.items[nodes_[at].parent];
            capacity(at, up, !is_sinks) += flow;
            capacity(at, up, is_sinks) -= flow;
            if (capacity(at, up, is_sinks) == 0) cut_off(at);
            at = up.neighbour;
        }
        leanings[at] += is_sinks ? flow : -flow;
        if (leanings[at] == 0) cut_off(at);
    }
    return flow;
}

// Returns nothing for a node that hangs from an orphan. The depths on the way are kept for the next call.
std::optional<uint32_t> MinCut::depth_of(Node node) {
    const auto parent_of = [&](Node at) { return field_.links.items[nodes_[at].parent].neighbour; };
    uint32_t depth = 0;
    Node top = node;
    for (; nodes_[top].parent < kOrphan && nodes_[top].depth_time != time_; top = parent_of(top)) ++depth;
    steps_ += depth;
    if (nodes_[top].parent == kOrphan) return std::nullopt;
    depth += nodes_[top].parent == kTerminal ? 1 : nodes_[top].depth;
    for (uint32_t left = depth;; node = parent_of(node)) {
        nodes_[node].depth = left--;
        nodes_[node].depth_time = time_;
        if (node == top) return depth;
    }
}

void MinCut::adopt(Node orphan) {
    Place& own = nodes_[orphan];
    const auto could_feed = [&](Field::Link link) {
        return capacity(orphan, link, own.tree == Tree::sink) > 0;
    };
    uint32_t parent = kOrphan, least_depth = UINT32_MAX;
    for (uint32_t place = field_.links.starts[orphan]; place < field_.links.starts[orphan + 1];
         ++place, ++steps_) {
        const Field::Link link = field_.links.items[place];
        if (nodes_[link.neighbour].tree != own.tree || !could_feed(link)) continue;
        const uint32_t depth = depth_of(link.neighbour).value_or(UINT32_MAX);
        if (depth < least_depth) std::tie(parent, least_depth) = std::pair(place, depth);
    }
    if (parent != kOrphan) {
        own = {parent, least_depth + 1, time_, own.tree, own.is_active};
        return;
    }
    for (const Field::Link link : field_.links[orphan]) {
        Place& other = nodes_[link.neighbour];
        if (other.tree != own.tree) continue;
        if (could_feed(link)) activate(link.neighbour);
        if (other.parent < kOrphan && field_.links.items[other.parent].neighbour == orphan) {
            other.parent = kOrphan;
            orphans_.push_back(link.neighbour);
        }
    }
    own.tree = Tree::none;
}

std::optional<double> MinCut::solve(Budget& budget) {
    active_.clear();
    time_ = 0;
    for (Node node = 0; node < field_.size(); ++node) {
        const Tree tree = leanings[node] > 0 ? Tree::source : leanings[node] < 0 ? Tree::sink : Tree::none;
        nodes_[node] = {kTerminal, 1, 0, tree, false};
        if (tree != Tree::none) activate(node);
    }
    long double flow = 0;
    while (!active_.empty()) {
        const Node node = active_.front();
        const std::optional<Field::Link> bridge = nodes_[node].tree == Tree::none ? std::nullopt : grow(node);
        if (bridge) {
            ++time_;
            flow += push(node, *bridge);
            while (!orphans_.empty()) {
                const Node orphan = orphans_.front();
                orphans_.pop_front();
                adopt(orphan);
            }
        } else {
            active_.pop_front();
            nodes_[node].is_active = false;
        }
        if (!budget.tick(Costs::kFlowStep * std::exchange(steps_, 0))) return std::nullopt;
    }
    return static_cast<double>(flow);
}

}  // namespace cavity::pairwise

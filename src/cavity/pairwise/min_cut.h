#pragma once

// The least of a sum of costs on yes-or-no choices, where agreeing with a neighbour never costs more than
// disagreeing. That is a minimum cut between a source, on the side of "no", and a sink.
//
// The flow is found as by Boykov and Kolmogorov (2004). A tree grows from each terminal. Where they touch,
// flow is pushed along the path, and the nodes that this cuts off look for new parents, so the trees last
// from one path to the next.

#include <deque>

#include "cavity/pairwise/field.h"

namespace cavity::pairwise {

class MinCut {
  public:
    explicit MinCut(const Field& field)
        : leanings(field.size()), capacities(field.edge_count()), field_(field), nodes_(field.size()) {}

    /// Returns the value of the cut, or nothing if the budget ends first. It uses up the costs.
    std::optional<double> solve(Budget& budget);
    bool says_yes(Node node) const { return nodes_[node].tree == Tree::sink; }

    /// For each node, what "yes" costs more than "no". The value of a cut leaves out the lesser of the two.
    Buffer<double> leanings;
    /// For each edge, the cost of "yes" at its later end alone, and at its earlier end alone.
    Buffer<std::array<double, 2>> capacities;

  private:
    enum class Tree : uint8_t { none, source, sink };
    /// Parents that are not links.
    static constexpr uint32_t kTerminal = ~uint32_t{0}, kOrphan = kTerminal - 1;

    struct Place {
        uint32_t parent;  ///< One of the node's own links.
        uint32_t depth,
            depth_time;  ///< Its distance from the terminal, and the path after which that was true.
        Tree tree;
        bool is_active;
    };

    /// The capacity that is left from a node to a neighbour, or the reverse.
    double& capacity(Node node, Field::Link link, bool outwards) {
        return capacities[link.edge][(node > link.neighbour) == outwards];
    }
    void activate(Node node);
    /// Returns the link at which a node's tree touches the other, if any.
    std::optional<Field::Link> grow(Node node);
    double push(Node node, Field::Link bridge);
    std::optional<uint32_t> depth_of(Node node);
    void adopt(Node orphan);

    const Field& field_;
    Buffer<Place> nodes_;
    std::deque<Node> active_, orphans_;
    uint32_t time_ = 0;
    size_t steps_ = 0;
};

}  // namespace cavity::pairwise

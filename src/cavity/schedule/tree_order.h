#pragma once

#include <cstdint>
#include <optional>

#include "cavity/base/buffer.h"

namespace cavity::schedule {

/// The schedule of the two passes over a forest whose links each join any number of nodes.
struct TreeOrder {
    struct Step {
        uint32_t link;
        uint32_t parent;  ///< The link's node that is nearest the root.
    };
    /// Upwards: a link comes after all the links below it. Links of fewer than two nodes are left out.
    Buffer<Step> steps;
    Buffer<uint32_t> roots;
};

/// Orders a forest by peeling off its leaves, or returns nothing if there is a cycle.
/// `nodes_of(link)` gives a range of distinct nodes.
///
/// Where parents are numbered before their children, the order is that of the nodes in reverse, so that the
/// passes stream through memory. Elsewhere it goes level by level, so that a step need not wait for the last.
template <typename NodesOf>
std::optional<TreeOrder> order_forest(size_t nodes, size_t links, const NodesOf& nodes_of) {
    size_t ends = 0;
    size_t joining = 0;
    for (size_t link = 0; link < links; ++link) {
        const size_t size = nodes_of(link).size();
        ends += size > 1 ? size : 0;
        joining += size > 1 ? 1 : 0;
    }
    if (ends > 0 && ends >= nodes + joining) return std::nullopt;

    // When one neighbour is left, the XOR of the neighbours names it, so no lists are needed.
    struct Neighbours {
        uint32_t count, xor_all;
        void insert(uint32_t other) { *this = {count + 1, xor_all ^ other}; }
        void erase(uint32_t other) { *this = {count - 1, xor_all ^ other}; }
    };
    constexpr uint32_t kPeeled = ~uint32_t{0};
    Buffer<Neighbours> of_node(nodes, {0, 0});
    Buffer<Neighbours> of_link(links);
    for (uint32_t link = 0; link < links; ++link) {
        if (nodes_of(link).size() < 2) continue;
        of_link[link] = {0, 0};
        for (const uint32_t node : nodes_of(link)) {
            of_node[node].insert(link);
            of_link[link].insert(node);
        }
    }

    TreeOrder order;
    order.steps.reserve(joining);
    const auto peel = [&](uint32_t leaf) {
        if (of_node[leaf].count != 1) return;
        const uint32_t link = of_node[leaf].xor_all;
        of_node[leaf].count = kPeeled;
        of_link[link].erase(leaf);
        if (of_link[link].count != 1) return;
        of_node[of_link[link].xor_all].erase(link);
        order.steps.push_back({link, of_link[link].xor_all});
    };
    for (uint32_t node = nodes; node-- > 0;) peel(node);
    // A node that became a leaf after its turn did so as the parent in some step.
    for (size_t step = 0; step < order.steps.size() && order.steps.size() < joining; ++step)
        peel(order.steps[step].parent);
    if (order.steps.size() != joining) return std::nullopt;
    for (uint32_t node = 0; node < nodes; ++node) {
        if (of_node[node].count == 0) order.roots.push_back(node);
    }
    return order;
}

}  // namespace cavity::schedule

#pragma once

#include <cstdint>
#include <optional>

#include "cavity/base/buffer.h"

namespace cavity {

/// The schedule of the two passes over a forest whose links each join any number of nodes.
struct TreeOrder {
    struct Step {
        uint32_t link;
        uint32_t parent;  ///< The link's node that is nearest the root.
    };
    /// Upwards: a link comes after all the links below it. Links without a node are left out.
    Buffer<Step> steps;
    Buffer<uint32_t> roots;
};

/// Orders a forest by peeling off its leaves, or returns nothing if there is a cycle.
/// `nodes_of(link)` gives a range of distinct nodes.
template <typename NodesOf>
std::optional<TreeOrder> order_forest(size_t nodes, size_t links, const NodesOf& nodes_of) {
    size_t joins = 0;
    size_t links_with_nodes = 0;
    for (size_t link = 0; link < links; ++link) {
        joins += nodes_of(link).size();
        links_with_nodes += nodes_of(link).empty() ? 0 : 1;
    }
    if (joins > 0 && joins >= nodes + links_with_nodes) return std::nullopt;

    // When one neighbour is left, the XOR of the neighbours names it, so no lists are needed.
    struct Neighbours {
        uint32_t count, xor_all;
        void insert(uint32_t other) { *this = {count + 1, xor_all ^ other}; }
        void erase(uint32_t other) { *this = {count - 1, xor_all ^ other}; }
    };
    constexpr uint32_t kPeeled = ~uint32_t{0};
    Buffer<Neighbours> of_node(nodes, {0, 0});
    Buffer<Neighbours> of_link(links, {0, 0});
    TreeOrder order;
    order.steps.reserve(links_with_nodes);
    for (uint32_t link = 0; link < links; ++link) {
        for (const uint32_t node : nodes_of(link)) {
            if (nodes_of(link).size() == 1) {
                order.steps.push_back({link, node});
            } else {
                of_node[node].insert(link);
                of_link[link].insert(node);
            }
        }
    }
    for (uint32_t start = 0; start < nodes; ++start) {
        for (uint32_t leaf = start; of_node[leaf].count == 1;) {
            const uint32_t link = of_node[leaf].xor_all;
            of_node[leaf].count = kPeeled;
            of_link[link].erase(leaf);
            if (of_link[link].count != 1) break;
            leaf = of_link[link].xor_all;
            of_node[leaf].erase(link);
            order.steps.push_back({link, leaf});
        }
    }
    if (order.steps.size() != links_with_nodes) return std::nullopt;
    for (uint32_t node = 0; node < nodes; ++node) {
        if (of_node[node].count == 0) order.roots.push_back(node);
    }
    return order;
}

}  // namespace cavity

#include "cavity/pairwise/regions.h"

#include "cavity/base/disjoint_sets.h"

namespace cavity::pairwise {

Regions::Regions(const Field& field, std::span<const State> states) : of_node(field.size()) {
    DisjointSets sets(field.size());
    for (Node node = 0; node < field.size(); ++node) {
        for (const Field::Link link : field.earlier(node)) {
            if (states[link.neighbour] == states[node]) sets.join(link.neighbour, node);
        }
    }
    uint32_t count = 0;
    for (Node node = 0; node < field.size(); ++node) {
        if (sets.find(node) == node) of_node[node] = count++;
    }
    for (Node node = 0; node < field.size(); ++node) of_node[node] = of_node[sets.find(node)];
    nodes = Lists<Node, uint32_t>::grouped(count, [&](const auto& add) {
        for (Node node = 0; node < field.size(); ++node) add(of_node[node], node);
    });
}

}  // namespace cavity::pairwise

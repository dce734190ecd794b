#include "cavity/gaussian/leaves.h"

#include <bit>

namespace cavity::gaussian {

PrunedLeaves::PrunedLeaves(const SymmetricMatrix& a)
    : order(a.size() + 1), parents(a.size()), values(a.size()) {
    // When one edge is left, the XOR of the edges is that edge, so no lists are needed.
    struct Edges {
        uint32_t count, neighbour;
        uint64_t value;

        void toggle(int change, uint32_t other, uint64_t bits) {
            *this = {count + change, neighbour ^ other, value ^ bits};
        }
    };
    Buffer<Edges> nodes(a.size());
    a.sum_over_edges(
        nodes.data(), [](size_t) { return Edges{}; },
        [entries = a.lower().values.data()](size_t e, uint32_t i, uint32_t j, Edges& row, Edges& column) {
            const auto bits = std::bit_cast<uint64_t>(entries[e]);
            row.toggle(1, j, bits);
            column.toggle(1, i, bits);
        });
    // A queue, unlike a walk up from each leaf, has no branch to mispredict and knows its next nodes early.
    size_t count = 0;
    for (uint32_t i = 0; i < a.size(); ++i) {
        order[count] = i;
        count += nodes[i].count <= 1;
    }
    for (size_t k = 0; k < count; ++k) {
        constexpr size_t kAhead = 16;
        if (k + 2 * kAhead < count) {
            __builtin_prefetch(&nodes[order[k + 2 * kAhead]]);
            __builtin_prefetch(&nodes[nodes[order[k + kAhead]].neighbour]);
        }
        const Edges leaf = nodes[order[k]];
        parents[k] = leaf.count == 0 ? kNoParent : leaf.neighbour;
        values[k] = std::bit_cast<double>(leaf.value);
        if (leaf.count == 0) continue;
        Edges& parent = nodes[leaf.neighbour];
        parent.toggle(-1, order[k], leaf.value);
        order[count] = leaf.neighbour;
        count += parent.count == 1;
    }
    order.resize(count);
    parents.resize(count);
    values.resize(count);
}

std::optional<PrunedLeaves> prune_forest(const SymmetricMatrix& a) {
    if (a.edge_count() > 0 && a.edge_count() >= a.size()) return std::nullopt;
    PrunedLeaves leaves(a);
    if (leaves.order.size() < a.size()) return std::nullopt;
    return leaves;
}

}  // namespace cavity::gaussian

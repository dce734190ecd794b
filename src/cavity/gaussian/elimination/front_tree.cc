#include "cavity/gaussian/elimination/front_tree.h"

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/limits.h"
#include "cavity/gaussian/elimination/ordering.h"

namespace cavity::gaussian {

namespace {

/// The fronts of the nodes, which are named by their places in `Fill`.
struct Grouping {
    Buffer<uint32_t> front_of;
    Buffer<uint32_t> pivots, separators, parents;  ///< For each front, numbered after its children.
};

/// Merges a node's front into its parent's wherever one larger front, with some zeros, is cheaper than the
/// two.
Grouping group_nodes(const BlockGraph& graph, const Fill& fill) {
    const uint32_t count = graph.size();
    Buffer<uint32_t> pivots(count);
    for (uint32_t k = 0; k < count; ++k) pivots[k] = graph.dimension(fill.order[k]);
    Grouping groups{Buffer<uint32_t>(count)};
    for (Buffer<uint32_t>* each : {&groups.pivots, &groups.separators, &groups.parents}) each->reserve(count);
    constexpr uint32_t kMerged = ~uint32_t{0};
    for (uint32_t k = 0; k < count; ++k) {
        const uint32_t parent = fill.parents[k];
        const auto cost = [&](uint32_t node, uint32_t more) {
            return FrontTree::front_cost(pivots[node] + more, fill.separator_sizes[node]);
        };
        if (parent < count && cost(parent, pivots[k]) <= cost(parent, 0) + cost(k, 0)) {
            pivots[parent] += pivots[k];
            groups.front_of[k] = kMerged;
            continue;
        }
        groups.front_of[k] = groups.pivots.size();
        groups.pivots.push_back(pivots[k]);
        groups.separators.push_back(fill.separator_sizes[k]);
        groups.parents.push_back(parent);
    }
    for (uint32_t k = count; k-- > 0;) {
        if (groups.front_of[k] == kMerged) groups.front_of[k] = groups.front_of[fill.parents[k]];
    }
    for (uint32_t& parent : groups.parents)
        parent = parent < count ? groups.front_of[parent] : groups.parents.size();
    return groups;
}

/// A node is in the separator of each front on the way from an earlier neighbour's front to its own. Taking
/// the nodes in their order fills every separator in ascending order.
void list_separators(const BlockGraph& graph, std::span<const uint32_t> nodes,
                     std::span<const uint32_t> front_of, FrontTree& tree) {
    struct Filling {
        uint32_t count = 0, last_node = ~uint32_t{0};
    };
    Buffer<Filling> filling(tree.fronts.size());
    uint32_t place = 0;
    for (const uint32_t node : nodes) {
        const uint32_t own = front_of[node], dimension = graph.dimension(node);
        for (const uint32_t neighbour : graph.neighbours[node]) {
            for (uint32_t f = front_of[neighbour]; f < own && filling[f].last_node != node;) {
                const Front &front = tree.fronts[f], &parent = tree.fronts[front.parent];
                const Filling above = filling[front.parent];
                const uint32_t slot = front.parent == own ? place - parent.first
                                                          : parent.pivots + above.count -
                                                                (above.last_node == node ? dimension : 0);
                for (uint32_t i = 0; i < dimension; ++i) {
                    tree.separator_places[front.separator_start + filling[f].count + i] = place + i;
                    tree.separator_slots[front.separator_start + filling[f].count + i] = slot + i;
                }
                filling[f] = {filling[f].count + dimension, node};
                f = front.parent;
            }
        }
        place += dimension;
    }
}

}  // namespace

FrontTree::FrontTree(const BlockGraph& graph, const Fill& fill) {
    const Grouping groups = group_nodes(graph, fill);
    const Buffer<uint32_t> sequence = postorder(groups.parents), numbers = invert_order(sequence);
    fronts.resize(sequence.size());
    size_t separator_total = 0;
    for (uint32_t f = 0, place = 0; f < fronts.size(); place += fronts[f++].pivots) {
        const uint32_t group = sequence[f], parent = groups.parents[group];
        const Front& front = fronts[f] = {place,
                                          groups.pivots[group],
                                          groups.separators[group],
                                          parent < fronts.size() ? numbers[parent] : Front::kNoParent,
                                          separator_total,
                                          factor_numbers};
        separator_total += front.separator;
        factor_numbers += front.pivots * front.size();
        widest = std::max(widest, front.size());
        factoring_cost += front_cost(front.pivots, front.separator);
    }

    Buffer<uint32_t> front_of(graph.size());
    for (uint32_t k = 0; k < graph.size(); ++k) {
        front_of[fill.order[k]] = numbers[groups.front_of[k]];
        const double dimension = graph.dimension(fill.order[k]);
        entries += dimension * (fill.separator_sizes[k] + (dimension - 1) / 2);
    }
    const auto nodes = Lists<uint32_t, uint32_t>::grouped(fronts.size(), [&](const auto& add) {
        for (const uint32_t node : fill.order) add(front_of[node], node);
    });
    order.resize(graph.offsets.back());
    places.resize(order.size());
    for (uint32_t place = 0; const uint32_t node : nodes.items) {
        for (uint32_t row = graph.offsets[node]; row < graph.offsets[node + 1]; ++row)
            order[places[row] = place++] = row;
    }

    require_memory(8.0 * separator_total, "the pattern of the factor");
    separator_places.resize(separator_total);
    separator_slots.resize(separator_total);
    list_separators(graph, nodes.items, front_of, *this);
}

void FrontTree::note_slots(const Front& front, std::span<uint32_t> slots) const {
    uint32_t slot = 0;
    for (; slot < front.pivots; ++slot) slots[front.first + slot] = slot;
    for (const uint32_t place : separator_of(front)) slots[place] = slot++;
}

double FrontTree::front_cost(double pivots, double separator) {
    return Costs::kFront + pivots * (Costs::kPivot + Costs::kFactorEntry * (pivots + separator)) +
           Costs::kFrontMessageEntry * separator * separator / 2 +
           Costs::kMultiplication * elimination_multiplications(pivots, separator);
}

double FrontTree::solving_cost() const {
    return 0.6 * factor_numbers + 12.0 * size();
}

}  // namespace cavity::gaussian

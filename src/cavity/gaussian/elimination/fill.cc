#include "cavity/gaussian/elimination/fill.h"

#include <numeric>
#include <utility>

namespace cavity::gaussian {

namespace {

/// Liu's algorithm.
Buffer<uint32_t> elimination_tree(const BlockGraph& graph, std::span<const uint32_t> order,
                                  std::span<const uint32_t> places) {
    const uint32_t size = graph.size();
    Buffer<uint32_t> parents(size, size), shortcuts(size, size);
    for (uint32_t k = 0; k < size; ++k) {
        for (const uint32_t neighbour : graph.neighbours[order[k]]) {
            for (uint32_t node = places[neighbour]; node < k;) {
                const uint32_t above = std::exchange(shortcuts[node], k);
                if (above == size) parents[node] = k;
                node = above;
            }
        }
    }
    return parents;
}

/// The sizes of the separators, without forming them (Gilbert, Ng and Peyton).
///
/// Node i is in the separators on the tree's paths from its earlier neighbours up to i. Put its dimension on
/// each of those neighbours, and take it off where the path meets that of the one before it in postorder. A
/// subtree's sum then counts its separator. The sums wrap around on the way, but end in range.
Buffer<uint32_t> count_separators(const BlockGraph& graph, std::span<const uint32_t> order,
                                  std::span<const uint32_t> places, std::span<const uint32_t> parents) {
    Buffer<uint32_t> counts(graph.size() + 1, 0), previous(graph.size()), merged(graph.size() + 1);
    std::iota(previous.begin(), previous.end(), 0);
    std::iota(merged.begin(), merged.end(), 0);
    for (const uint32_t j : postorder(parents)) {
        for (const uint32_t neighbour : graph.neighbours[order[j]]) {
            const uint32_t i = places[neighbour];
            if (i < j) continue;
            uint32_t meeting = std::exchange(previous[i], j);
            while (merged[meeting] != meeting) meeting = merged[meeting] = merged[merged[meeting]];
            counts[j] += graph.dimension(neighbour);
            counts[meeting] -= graph.dimension(neighbour);
        }
        merged[j] = parents[j];
        counts[parents[j]] += counts[j];
    }
    counts.pop_back();
    return counts;
}

}  // namespace

Fill::Fill(const BlockGraph& graph, Buffer<uint32_t> node_order) : order(std::move(node_order)) {
    const Buffer<uint32_t> places = invert_order(order);
    parents = elimination_tree(graph, order, places);
    separator_sizes = count_separators(graph, order, places, parents);
    for (size_t k = 0; k < order.size(); ++k)
        multiplications += elimination_multiplications(graph.dimension(order[k]), separator_sizes[k]);
}

Buffer<uint32_t> postorder(std::span<const uint32_t> parents) {
    struct Subtree {
        uint32_t size = 1, largest_child = 0;  // The latter is that child's size, or 0 once it is placed.
        uint32_t begin = 0, end = 0;           // The places that are left for its children.
    };
    const uint32_t count = parents.size();
    Buffer<Subtree> subtrees(count + 1);
    for (uint32_t k = 0; k < count; ++k) {
        Subtree& parent = subtrees[parents[k]];
        parent.size += subtrees[k].size;
        parent.largest_child = std::max(parent.largest_child, subtrees[k].size);
    }
    subtrees[count].end = count;
    Buffer<uint32_t> order(count);
    for (uint32_t k = count; k-- > 0;) {
        Subtree &own = subtrees[k], &parent = subtrees[parents[k]];
        const bool is_largest = own.size == parent.largest_child;
        parent.largest_child = is_largest ? 0 : parent.largest_child;
        parent.end -= is_largest ? 0 : own.size;
        own.begin = is_largest ? parent.begin : parent.end;
        own.end = own.begin + own.size - 1;
        order[own.end] = k;
    }
    return order;
}

}  // namespace cavity::gaussian

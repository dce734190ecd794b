#include "cavity/gaussian/elimination/block_graph.h"

#include <algorithm>

namespace cavity::gaussian {

namespace {

/// Whether a row's earlier neighbours are the row before it and that row's own.
bool extends_last_row(const LowerTriangle& lower, size_t row) {
    const uint32_t *columns = lower.columns.data(), *starts = lower.starts.data();
    return lower.has_adjacent(row) && starts[row + 1] - starts[row] == starts[row] - starts[row - 1] + 1 &&
           std::equal(columns + starts[row - 1], columns + starts[row], columns + starts[row]);
}

/// Marks each row that differs from the one before it in an earlier neighbour or in a later one.
Buffer<uint8_t> find_node_starts(const SymmetricMatrix& a) {
    const LowerTriangle& lower = a.lower();
    const uint32_t* columns = lower.columns.data();
    Buffer<uint8_t> starts_node(a.size() + 1, 0);
    bool has_runs = false;
    for (uint32_t i = 0; i < a.size(); ++i) {
        const bool continues = extends_last_row(lower, i);
        starts_node[i] = !continues;
        has_runs |= continues;
    }
    for (uint32_t i = 0; i < a.size() && has_runs; ++i) {
        // A node starts at each end of a gap in a row's columns.
        uint32_t expected = 0;
        for (uint32_t e = lower.starts[i]; e <= lower.starts[i + 1]; ++e) {
            const uint32_t column = e < lower.starts[i + 1] ? columns[e] : i;
            starts_node[expected] |= column != expected;
            starts_node[column] |= column != expected;
            expected = column + 1;
        }
    }
    return starts_node;
}

}  // namespace

BlockGraph BlockGraph::of(const SymmetricMatrix& a) {
    const Buffer<uint8_t> starts_node = find_node_starts(a);
    BlockGraph graph;
    Buffer<uint32_t> node_of(a.size());
    graph.offsets.reserve(a.size() + 1);
    for (uint32_t i = 0; i < a.size(); ++i) {
        if (starts_node[i]) graph.offsets.push_back(i);
        node_of[i] = graph.offsets.size() - 1;
    }
    const uint32_t count = graph.offsets.size();
    graph.offsets.push_back(a.size());
    const LowerTriangle& lower = a.lower();
    graph.neighbours = Lists<uint32_t, uint32_t>::grouped(count, [&](const auto& add) {
        for (uint32_t node = 0; node < count; ++node) {
            const uint32_t row = graph.offsets[node];
            for (uint32_t e = lower.starts[row]; e < lower.starts[row + 1]; ++e) {
                if (!starts_node[lower.columns[e]]) continue;
                add(node, node_of[lower.columns[e]]);
                add(node_of[lower.columns[e]], node);
            }
        }
    });
    return graph;
}

double BlockGraph::nodes_per_row(const SymmetricMatrix& a) {
    constexpr size_t kRuns = 8, kRowsInARun = 12;
    double rows = 1, nodes = 1;
    for (size_t run = 0; run < kRuns; ++run) {
        const size_t first = (2 * run + 1) * a.size() / (2 * kRuns);
        for (size_t row = first; row < std::min(a.size(), first + kRowsInARun); ++row, ++rows)
            nodes += !extends_last_row(a.lower(), row);
    }
    return nodes / rows;
}

bool BlockGraph::covers(const SymmetricMatrix& a) const {
    if (a.size() != offsets.back()) return false;
    const LowerTriangle& lower = a.lower();
    Buffer<uint32_t> node_of(a.size()), last_neighbour(size());
    for (uint32_t node = 0; node < size(); ++node) {
        last_neighbour[node] = node;
        for (const uint32_t other : neighbours[node]) last_neighbour[other] = node;
        for (uint32_t row = offsets[node]; row < offsets[node + 1]; ++row) {
            node_of[row] = node;
            for (uint32_t e = lower.starts[row]; e < lower.starts[row + 1]; ++e) {
                if (last_neighbour[node_of[lower.columns[e]]] != node) return false;
            }
        }
    }
    return true;
}

Buffer<uint32_t> invert_order(std::span<const uint32_t> order) {
    Buffer<uint32_t> places(order.size());
    for (uint32_t k = 0; k < order.size(); ++k) places[order[k]] = k;
    return places;
}

}  // namespace cavity::gaussian

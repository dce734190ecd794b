#include "cavity/matching/matching_graph.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity::matching {

namespace {

size_t padded_degree(uint32_t degree, uint32_t block_size) {
    return round_up(std::max(degree, 1U), block_size);
}

/// The size that makes searching every node cheapest, if starting a block costs as much as several arcs.
uint32_t best_block_size(std::span<const uint32_t> degrees) {
    constexpr size_t kArcsPerStart = 8;
    std::pair<size_t, uint32_t> best{SIZE_MAX, 0};
    for (uint32_t size = 2; size <= MatchingGraph::kMaxBlockSize; size += 2) {
        size_t cost = 0;
        for (const uint32_t degree : degrees)
            cost += padded_degree(degree, size) / size * (size + kArcsPerStart);
        best = std::min(best, {cost, size});
    }
    return best.second;
}

}  // namespace

MatchingGraph::MatchingGraph(const BinaryMatrix& checks) : starts_{0} {
    std::vector<uint32_t> degrees(checks.row_count());
    for (const uint32_t check : checks.rows()) ++degrees[check];
    block_size_ = best_block_size(degrees);

    size_t spare_arc = 0;
    for (const uint32_t degree : degrees) starts_.push_back(spare_arc += padded_degree(degree, block_size_));
    if (spare_arc > kMaxEdges)
        fail<LimitError>("a matching graph may have {} arcs, but this one has {}", kMaxEdges, spare_arc);
    require_memory(4.0 * spare_arc + 1.0 * sizeof(Edge) * checks.column_count(), "the matching graph");
    columns_.assign(spare_arc + 1, 0);
    edges_.reserve(checks.column_count());

    Buffer<uint32_t> next_arc = starts_;
    for (uint32_t column = 0; column < checks.column_count(); ++column) {
        const auto ends = checks.column(column);
        if (ends.size() > 2)
            fail("matching needs at most two checks in a column, but column {} has {}", column, ends.size());
        Edge edge{.ends = {boundary(), boundary()}, .arcs = {starts_.back(), starts_.back()}};
        for (size_t side = 0; side < ends.size(); ++side) {
            edge.ends[side] = ends[side];
            edge.arcs[side] = next_arc[ends[side]]++;
            columns_[edge.arcs[side]] = column;
        }
        edges_.push_back(edge);
    }
}

}  // namespace cavity::matching

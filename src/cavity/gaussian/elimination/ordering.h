#pragma once

#include <atomic>

#include "cavity/base/costs.h"
#include "cavity/base/progress.h"
#include "cavity/gaussian/elimination/fill.h"

namespace cavity::gaussian {

/// Approximate minimum degree, or nested dissection where that is forecast to repay its own cost and proves
/// better. A narrow band keeps its order, since seeking another would cost more than it could save. The order
/// does not depend on `threads`.
Fill find_order(const BlockGraph& graph, size_t threads, ProgressReporter& reporter);

// Forecasts of the time that `find_order` takes, in nanoseconds of counted work.

/// This forecast uses only the graph's size.
double least_ordering_cost(size_t nodes, size_t edges);
/// This one runs a breadth-first search, which takes about a tenth of the least cost.
double ordering_cost(const BlockGraph& graph);

/// Eigen's approximate minimum degree order.
Buffer<uint32_t> order_by_degree(const Lists<uint32_t, uint32_t>& neighbours);
/// Cuts the graph by METIS's separators for as long as they pay. Returns each node's piece, numbered so that
/// a separator comes after its two sides. It returns early once `is_cancelled`.
Buffer<uint32_t> dissect(const BlockGraph& graph, const std::atomic<bool>& is_cancelled);
/// Sorts `order` by piece, stably.
Buffer<uint32_t> order_by_pieces(std::span<const uint32_t> order, std::span<const uint32_t> piece_of);

/// The time in which METIS finds one separator.
inline double separator_cost(const BlockGraph& graph) {
    return Costs::kDissectedNode * graph.size() + Costs::kDissectedEdge * graph.edge_count();
}

}  // namespace cavity::gaussian

#include "cavity/gaussian/elimination/ordering.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <memory>
#include <numeric>
#include <thread>
#include <utility>

#include "cavity/base/limits.h"

namespace cavity::gaussian {

namespace {

constexpr double kOrderingPerNode = 120, kOrderingPerEdge = 30, kOrderingPerSeparatorPair = 0.3;

/// Dissection takes about five rounds of separators, and saves about half of the work on a mesh.
constexpr double kSeparatorsToRepay = 10;
/// The memory that METIS takes. It ends the process if an allocation fails.
constexpr double kDissectionBytesPerLink = 100;

/// The widest level of a breadth-first search that leaves out hubs, as the ordering does; or the number of
/// independent cycles that it meets, if that is less.
double estimate_separator(const BlockGraph& graph) {
    Buffer<uint32_t> queue;
    queue.reserve(graph.size());
    Buffer<uint8_t> is_seen(graph.size());
    const double hub_degree = 10 * std::sqrt(graph.size());
    for (uint32_t i = 0; i < graph.size(); ++i) is_seen[i] = graph.neighbours[i].size() > hub_degree;
    size_t widest = 0, tree_edges = 0;
    for (uint32_t root = 0; root < graph.size(); ++root) {
        if (std::exchange(is_seen[root], 1)) continue;
        queue.assign(1, root);
        for (size_t next = 0; next < queue.size(); ++next) {
            widest = std::max(widest, queue.size() - next);
            for (const uint32_t node : graph.neighbours[queue[next]]) {
                if (!std::exchange(is_seen[node], 1)) queue.push_back(node);
            }
        }
        tree_edges += queue.size() - 1;
    }
    return std::min(widest, graph.edge_count() - tree_edges);
}

/// What the entries of R would cost in the given order, at most: each row reaches back to its first
/// neighbour.
double cost_of_band(const BlockGraph& graph) {
    double cost = 0;
    for (uint32_t node = 0; node < graph.size(); ++node) {
        uint32_t first = node;
        for (const uint32_t neighbour : graph.neighbours[node]) first = std::min(first, neighbour);
        const double reach = graph.offsets[node] - graph.offsets[first];
        cost += graph.dimension(node) * reach * (kFactorEntryCost + kMultiplicationCost * reach / 2);
    }
    return cost;
}

using OrderSearch = Buffer<uint32_t> (*)(const BlockGraph&, const std::atomic<bool>& is_cancelled);

/// Neither library can be interrupted, so a long search gets a thread and a copy of the graph. A cancelled
/// call leaves it to end by itself.
Buffer<uint32_t> search_interruptibly(OrderSearch search, const BlockGraph& graph,
                                      ProgressReporter& reporter) {
    const auto is_cancelled = std::make_shared<std::atomic<bool>>(false);
    if (graph.neighbours.items.size() < 200'000) return search(graph, *is_cancelled);
    std::packaged_task<Buffer<uint32_t>()> task([=] { return search(graph, *is_cancelled); });
    std::future<Buffer<uint32_t>> order = task.get_future();
    std::thread(std::move(task)).detach();
    try {
        while (order.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
            reporter.report({"orderings", 0, 1});
    } catch (...) {
        *is_cancelled = true;
        throw;
    }
    return order.get();
}

}  // namespace

Fill find_order(const BlockGraph& graph, ProgressReporter& reporter) {
    if (2 * cost_of_band(graph) < least_ordering_cost(graph.size(), graph.edge_count())) {
        Buffer<uint32_t> given(graph.size());
        std::iota(given.begin(), given.end(), 0);
        return {graph, std::move(given)};
    }
    const OrderSearch by_degree = [](const BlockGraph& whole, const auto&) {
        return order_by_degree(whole.neighbours);
    };
    Fill fill(graph, search_interruptibly(by_degree, graph, reporter));
    if (kMultiplicationCost * fill.multiplications <= kSeparatorsToRepay * separator_cost(graph) ||
        kDissectionBytesPerLink * (graph.size() + graph.edge_count()) > usable_memory() / 4.0)
        return fill;
    Fill dissected(graph, order_by_pieces(fill.order, search_interruptibly(dissect, graph, reporter)));
    return std::move(dissected.multiplications < fill.multiplications ? dissected : fill);
}

double least_ordering_cost(size_t nodes, size_t edges) {
    return kOrderingPerNode * nodes + kOrderingPerEdge * edges;
}

double ordering_cost(const BlockGraph& graph) {
    // A graph with no small separator, such as a random one, takes time quadratic in the size of its
    // separators.
    const double separator = estimate_separator(graph);
    return least_ordering_cost(graph.size(), graph.edge_count()) +
           kOrderingPerSeparatorPair * separator * separator;
}

}  // namespace cavity::gaussian

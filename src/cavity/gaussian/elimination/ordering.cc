#include "cavity/gaussian/elimination/ordering.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <memory>
#include <numeric>
#include <thread>
#include <utility>

#include "cavity/base/costs.h"
#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"

namespace cavity::gaussian {

namespace {

/// Dissection takes about five rounds of separators, and saves about half of the work on a mesh.
constexpr double kSeparatorsToRepay = 10;
/// The bytes that METIS takes per node or edge. It ends the process if an allocation fails.
constexpr double kDissectionBytesPerLink = 100;

/// Estimates the size of a separator as the widest level of a breadth-first search that leaves out hubs, as
/// the ordering does; or as the number of independent cycles, if that is less.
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
        cost += graph.dimension(node) * reach * (Costs::kFactorEntry + Costs::kMultiplication * reach / 2);
    }
    return cost;
}

/// Runs Eigen's ordering or METIS's dissection. Neither can be interrupted, so on a large graph it gets a
/// thread and a copy of the graph. A search that is no longer wanted is left to end by itself.
class NodeSearch {
  public:
    using Function = Buffer<uint32_t> (*)(const BlockGraph&, const std::atomic<bool>& is_cancelled);

    static bool is_long(const BlockGraph& graph) { return graph.neighbours.items.size() >= 200'000; }

    NodeSearch(Function search, const BlockGraph& graph) {
        if (!is_long(graph)) {
            result_ = std::async(std::launch::deferred, search, std::cref(graph), std::cref(*is_cancelled_));
            return;
        }
        std::packaged_task<Buffer<uint32_t>()> task(
            [search, graph, flag = is_cancelled_] { return search(graph, *flag); });
        result_ = task.get_future();
        share_one_heap_if_limited();
        std::thread(std::move(task)).detach();
    }
    NodeSearch(const NodeSearch&) = delete;
    NodeSearch& operator=(const NodeSearch&) = delete;
    ~NodeSearch() { *is_cancelled_ = true; }

    Buffer<uint32_t> result(ProgressReporter& reporter) {
        while (result_.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout)
            reporter.report({"orderings", 0, 1});
        return result_.get();
    }

  private:
    std::shared_ptr<std::atomic<bool>> is_cancelled_ = std::make_shared<std::atomic<bool>>(false);
    std::future<Buffer<uint32_t>> result_;
};

bool dissection_may_pay(const BlockGraph& graph, double multiplications) {
    return Costs::kMultiplication * multiplications > kSeparatorsToRepay * separator_cost(graph) &&
           kDissectionBytesPerLink * (graph.size() + graph.edge_count()) <= usable_memory() / 4.0;
}

}  // namespace

Fill find_order(const BlockGraph& graph, size_t threads, ProgressReporter& reporter) {
    if (2 * cost_of_band(graph) < least_ordering_cost(graph.size(), graph.edge_count())) {
        Buffer<uint32_t> given(graph.size());
        std::iota(given.begin(), given.end(), 0);
        return {graph, std::move(given)};
    }
    // On a mesh the work is about ten times the cube of a separator, which tells whether to start on both at
    // once.
    std::optional<NodeSearch> pieces;
    if (NodeSearch::is_long(graph) && thread_count(threads) > 1 &&
        dissection_may_pay(graph, 10 * std::pow(estimate_separator(graph), 3)))
        pieces.emplace(dissect, graph);
    NodeSearch by_degree(
        [](const BlockGraph& whole, const auto&) { return order_by_degree(whole.neighbours); }, graph);
    Fill fill(graph, by_degree.result(reporter));
    if (!dissection_may_pay(graph, fill.multiplications)) return fill;
    if (!pieces) pieces.emplace(dissect, graph);
    Fill dissected(graph, order_by_pieces(fill.order, pieces->result(reporter)));
    return std::move(dissected.multiplications < fill.multiplications ? dissected : fill);
}

double least_ordering_cost(size_t nodes, size_t edges) {
    return Costs::kOrderedNode * nodes + Costs::kOrderedEdge * edges;
}

double ordering_cost(const BlockGraph& graph) {
    // A graph with no small separator, such as a random one, takes time quadratic in the size of its
    // separators.
    const double separator = estimate_separator(graph);
    return least_ordering_cost(graph.size(), graph.edge_count()) +
           Costs::kSeparatorPair * separator * separator;
}

}  // namespace cavity::gaussian

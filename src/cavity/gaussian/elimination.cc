#include "cavity/gaussian/elimination.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity::gaussian {

namespace {

// Nanoseconds on one current core. Only their ratios to the cost of an iteration matter.
constexpr double kOrderingPerRow = 120, kOrderingPerEdge = 30, kOrderingPerSeparatorPair = 0.3;
constexpr double kSparseOperation = 0.4, kDenseOperation = 0.14, kFactorEntry = 8, kFactorRow = 30;

constexpr double kMostFactorEntries = std::numeric_limits<int32_t>::max();

/// A's graph, with each node named by its place in an order.
class OrderedGraph {
  public:
    OrderedGraph(const SymmetricMatrix& a, const RowsByColumn& by_column, std::span<const uint32_t> order)
        : lower_(a.lower()), by_column_(by_column), order_(order), places_(invert_order(order)) {}

    uint32_t size() const { return order_.size(); }
    uint32_t degree(uint32_t node) const {
        const uint32_t row = order_[node];
        return lower_.starts[row + 1] - lower_.starts[row] + by_column_[row].size();
    }

    template <typename Visit>
    void for_each_neighbour(uint32_t node, const Visit& visit) const {
        const uint32_t row = order_[node];
        for (uint32_t e = lower_.starts[row]; e < lower_.starts[row + 1]; ++e)
            visit(places_[lower_.columns[e]]);
        for (const uint32_t later : by_column_[row]) visit(places_[later]);
    }

  private:
    const LowerTriangle& lower_;
    const RowsByColumn& by_column_;
    std::span<const uint32_t> order_;
    Buffer<uint32_t> places_;
};

/// Each column's first row in L, or `size` for a root (Liu's algorithm).
Buffer<uint32_t> elimination_tree(const OrderedGraph& graph) {
    Buffer<uint32_t> parents(graph.size(), graph.size()), shortcuts(graph.size(), graph.size());
    for (uint32_t k = 0; k < graph.size(); ++k) {
        graph.for_each_neighbour(k, [&](uint32_t node) {
            while (node < k) {
                const uint32_t above = std::exchange(shortcuts[node], k);
                if (above == graph.size()) parents[node] = k;
                node = above;
            }
        });
    }
    return parents;
}

/// An order that keeps each subtree together, with its root last.
Buffer<uint32_t> postorder(const Buffer<uint32_t>& parents) {
    const uint32_t size = parents.size();
    Buffer<uint32_t> sizes(size + 1, 1), ends(size + 1), order(size);
    for (uint32_t k = 0; k < size; ++k) sizes[parents[k]] += sizes[k];
    ends[size] = size;
    for (uint32_t k = size; k-- > 0;) {
        ends[k] = ends[parents[k]] - 1;
        ends[parents[k]] -= sizes[k];
        order[ends[k]] = k;
    }
    return order;
}

/// The entries in each column of L, without forming it (Gilbert, Ng and Peyton).
///
/// Row i of L is the union of the tree's paths from i's earlier neighbours up to i. Put +1 on each of those,
/// and -1 where its path meets that of the one before it in postorder; a subtree's sum then counts its rows.
Buffer<int64_t> count_columns(const OrderedGraph& graph, const Buffer<uint32_t>& parents,
                              const Buffer<uint32_t>& post) {
    Buffer<int64_t> counts(graph.size() + 1, 0);
    Buffer<uint32_t> previous(graph.size()), merged(graph.size() + 1);
    std::iota(previous.begin(), previous.end(), 0);
    std::iota(merged.begin(), merged.end(), 0);
    for (const uint32_t j : post) {
        graph.for_each_neighbour(j, [&](uint32_t i) {
            if (i < j) return;
            uint32_t meeting = std::exchange(previous[i], j);
            while (merged[meeting] != meeting) meeting = merged[meeting] = merged[merged[meeting]];
            ++counts[j];
            --counts[meeting];
        });
        merged[j] = parents[j];
        counts[parents[j]] += counts[j];
    }
    counts.pop_back();
    return counts;
}

/// The widest level of a breadth-first search that leaves out hubs, as the ordering does; or the number of
/// independent cycles that it meets, if that is less.
double estimate_separator(const SymmetricMatrix& a) {
    const RowsByColumn by_column = a.lower().rows_by_column();
    Buffer<uint32_t> queue(a.size());
    std::iota(queue.begin(), queue.end(), 0);
    const Buffer<uint32_t> natural = queue;
    const OrderedGraph graph(a, by_column, natural);
    Buffer<uint8_t> is_seen(a.size());
    const double hub_degree = 10 * std::sqrt(a.size());
    for (uint32_t i = 0; i < a.size(); ++i) is_seen[i] = graph.degree(i) > hub_degree;
    size_t widest = 0, tree_edges = 0;
    for (uint32_t root = 0; root < a.size(); ++root) {
        if (std::exchange(is_seen[root], 1)) continue;
        queue.assign(1, root);
        for (size_t next = 0; next < queue.size(); ++next) {
            widest = std::max(widest, queue.size() - next);
            graph.for_each_neighbour(queue[next], [&](uint32_t node) {
                if (!std::exchange(is_seen[node], 1)) queue.push_back(node);
            });
        }
        tree_edges += queue.size() - 1;
    }
    return std::min(widest, a.edge_count() - tree_edges);
}

}  // namespace

Elimination::Elimination(const SymmetricMatrix& a, ProgressReporter& reporter)
    : matrix_entries(a.size() + a.edge_count()) {
    const RowsByColumn by_column = a.lower().rows_by_column();
    const Buffer<uint32_t> by_degree = order_by_degree(a, by_column, reporter);
    const OrderedGraph graph(a, by_column, by_degree);
    const Buffer<uint32_t> parents = elimination_tree(graph);
    order = postorder(parents);
    for (const double count : count_columns(graph, parents, order)) {
        entries += count;
        operations += count * (count + 1) / 2;
        widest = std::max(widest, count);
    }
    for (uint32_t& node : order) node = by_degree[node];
    const double size = a.size();
    is_dense = size > 100 && kDenseOperation * size * size * size / 6 < kSparseOperation * operations;
    if (!is_dense) return;
    entries = size * (size - 1) / 2;
    operations = size * size * size / 6;
    widest = size - 1;
}

double Elimination::ordering_cost(const SymmetricMatrix& a) {
    // A graph with no small separator, such as a random one, takes time quadratic in the size of its
    // separators.
    const double separator = estimate_separator(a);
    return least_ordering_cost(a) + kOrderingPerSeparatorPair * separator * separator;
}

double Elimination::least_ordering_cost(const SymmetricMatrix& a) {
    return kOrderingPerRow * a.size() + kOrderingPerEdge * a.edge_count();
}

double Elimination::factoring_cost() const {
    return (is_dense ? kDenseOperation : kSparseOperation) * operations + kFactorEntry * entries +
           kFactorRow * order.size();
}

double Elimination::solving_cost() const {
    return 1.2 * entries + 12.0 * order.size();
}

double Elimination::bytes(bool with_variances) const {
    const double size = order.size();
    const double factoring = 12 * matrix_entries + (is_dense ? 8 * size * size : 0);
    // The fronts that wait at one time shrink quickly from the widest.
    const double inverting = with_variances ? 24 * size + 16 * widest * widest : 0;
    return 12 * entries + 48 * size + std::max(factoring, inverting);
}

bool Elimination::fits(size_t limit) const {
    return entries <= kMostFactorEntries && bytes(false) <= limit;
}

void Elimination::require_room(size_t limit, bool with_variances) const {
    require_memory(bytes(with_variances),
                   with_variances ? "elimination, which exact variances take," : "elimination", limit);
    if (entries <= kMostFactorEntries) return;
    fail<LimitError>("elimination needs a factor of {:.3g} entries, but the limit is {:.3g}", entries,
                     kMostFactorEntries);
}

}  // namespace cavity::gaussian

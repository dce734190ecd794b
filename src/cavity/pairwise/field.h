#pragma once

#include <algorithm>

#include "cavity/base/budget.h"
#include "cavity/base/function_ref.h"
#include "cavity/graph/evidence.h"
#include "cavity/pairwise/pair_cost.h"
#include "cavity/pairwise/sweep_order.h"

namespace cavity::pairwise {

enum class Direction { forwards, backwards };

/// Nodes of one level.
struct NodeRange {
    Node begin, end;
};

/// What a pass adds up over the nodes.
struct PassSums {
    double log_weight = 0;
    double spread = 0;  ///< The sum of the ranges of the messages sent, which bounds their rounding errors.

    void operator+=(const PassSums& other) {
        log_weight += other.log_weight;
        spread += other.spread;
    }
};

/// The structure of a model whose factors have at most two variables, laid out for sweeps. The model must
/// outlive it.
class Field {
  public:
    /// One end of an edge.
    struct Link {
        Node neighbour;
        uint32_t edge;
        uint32_t cost : 27;
        PotentialKind kind : 4;
        uint32_t is_second : 1;  ///< Whether this end is the second variable of the factor.
    };

    /// Where a table lies among the rows of all tables. It has a row for each state of either variable.
    struct TableRows {
        size_t first;
        std::array<State, 2> heights;
    };

    /// Returns nothing if a factor has more variables, or if padding every variable to the most states or
    /// writing out a sparse pair would waste too much.
    static std::optional<Field> compile(const FactorGraph& model, Budget& budget);

    size_t size() const { return order.variables.size(); }
    size_t edge_count() const { return links.items.size() / 2; }
    std::span<const Link> earlier(Node node) const {
        return {links.items.data() + links.starts[node], links.items.data() + first_later[node]};
    }
    std::span<const Link> later(Node node) const {
        return {links.items.data() + first_later[node], links.items.data() + links.starts[node + 1]};
    }

    /// Where a node's link for an edge lies among all the links. A node's edges ascend.
    uint32_t place_of(Node node, uint32_t edge) const {
        return &*std::ranges::lower_bound(links[node], edge, {}, &Link::edge) - links.items.data();
    }

    /// Visits every node after its neighbours in that direction, on any thread. The sums do not depend on
    /// the threads. It charges the budget `work` in all, and finishes even if that is spent.
    PassSums pass(Direction direction, size_t threads, double work, Budget& budget,
                  FunctionRef<PassSums(NodeRange)> visit) const;

    const FactorGraph& model;
    SweepOrder order;
    Buffer<Node> node_of;  ///< Each variable's node: the inverse of `order.variables`.
    State states;          ///< The most that a variable has.
    size_t stride;         ///< The length of a row of states with its padding: 4, 8, or a multiple of 16.
    Lists<Link, uint32_t> links;
    Buffer<uint32_t> first_later;
    Lists<FactorId, uint32_t> unary_factors;  ///< Each variable's own factors.
    Buffer<PairCost> costs;                   ///< In the order in which a sweep meets them.
    Buffer<TableRows> tables;                 ///< Each cost's rows. Only a table has any.
    size_t table_rows = 0;
    State widest_window = 0;  ///< The largest `PairCost::window` of any quadratic cost.
    bool is_metric = true;    ///< Whether every cost is metric.
    bool has_zeros = false;   ///< Whether any cost has a hard zero.
    size_t most_links = 0;
    double largest_range = 0;
    /// The sum of `log_largest` over the edges and of the factors without variables, and that of their
    /// magnitudes.
    double log_constant = 0, log_magnitude = 0;
    double recognition_error = 0;  ///< The sum of the costs' errors over the edges.
    double message_work = 0;       ///< The work of sending a message along each edge.

  private:
    Field(const FactorGraph& model, State states, const Lists<VariableId, uint32_t>& neighbours);
    /// Returns false for a potential that cannot be a `PairCost`.
    bool add_cost(PotentialId potential);
    bool link(const Lists<VariableId, uint32_t>& neighbours, std::span<const uint32_t> ends);
};

}  // namespace cavity::pairwise

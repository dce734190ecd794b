#include "cavity/orders/order_search.h"

#include <set>

#include "cavity/base/philox.h"
#include "cavity/base/testing.test.h"
#include "cavity/orders/fill_graph.h"

namespace cavity::orders {
namespace {

using EdgeList = std::vector<std::pair<VariableId, VariableId>>;

InteractionGraph graph_of_edges(std::vector<State> cardinalities, const EdgeList& edges) {
    Lists<VariableId> scopes;
    for (const auto& [a, b] : edges) {
        scopes.items.insert(scopes.items.end(), {a, b});
        scopes.close();
    }
    return InteractionGraph::of_scopes(std::move(cardinalities), scopes);
}

std::optional<size_t> width_found(size_t variables, const EdgeList& edges) {
    const InteractionGraph graph = graph_of_edges(std::vector<State>(variables, 2), edges);
    const ProgressCallback no_progress;
    Budget budget = Budget::all_or_nothing(no_progress);
    const auto order = find_order(graph, {.affordable_entries = 1e6}, budget);
    if (!order) return std::nullopt;
    EXPECT_EQ(std::set(order->variables.begin(), order->variables.end()).size(), variables);
    const EliminationTree tree = *EliminationTree::of(graph, order->variables, HUGE_VAL);
    EXPECT_EQ(tree.entries, order->entries);
    size_t width = 0;
    for (size_t i = 0; i < variables; ++i) width = std::max(width, tree.separators[i].size());
    return width;
}

EdgeList grid_edges(VariableId rows, VariableId columns) {
    EdgeList edges;
    for (VariableId i = 0; i < rows * columns; ++i) {
        if (i % columns != 0) edges.emplace_back(i - 1, i);
        if (i >= columns) edges.emplace_back(i - columns, i);
    }
    return edges;
}

TEST(FillGraph, CountsMatchARecount) {
    constexpr VariableId kUsed = 24;
    for (const size_t variables : {size_t{kUsed}, size_t{3000}}) {  // A bit matrix, then a hash table.
        RandomStream random(variables, 0);
        std::vector<State> states(variables);
        for (State& count : states) count = 2 + random.below(4);
        EdgeList edges;
        std::vector<std::set<VariableId>> joined(kUsed);
        while (edges.size() < 50) {
            const VariableId a = random.below(kUsed);
            const VariableId b = (a + 1 + random.below(kUsed - 1)) % kUsed;
            edges.emplace_back(a, b);
            joined[a].insert(b);
            joined[b].insert(a);
        }
        FillGraph graph(graph_of_edges(states, edges));
        for (VariableId gone = 0; gone < kUsed; ++gone) {
            for (VariableId variable = gone; variable < kUsed; ++variable) {
                double fill = 0;
                double weighted = 0;
                for (const VariableId a : joined[variable]) {
                    for (const VariableId b : joined[variable]) {
                        const bool missing = a < b && !joined[a].contains(b);
                        fill += missing;
                        weighted += missing * states[a] * states[b];
                    }
                }
                ASSERT_EQ(graph[variable].fill, fill);
                ASSERT_EQ(graph[variable].weighted_fill, weighted);
            }
            graph.eliminate(gone);
            for (const VariableId a : joined[gone]) {
                joined[a].insert(joined[gone].begin(), joined[gone].end());
                joined[a].erase(a);
                joined[a].erase(gone);
            }
        }
    }
}

TEST(FindOrder, ReachesTheTreewidthOfGrids) {
    EXPECT_EQ(width_found(400, grid_edges(20, 20)), 20);
    EXPECT_EQ(width_found(40'000, grid_edges(2, 20'000)), 2);
}

TEST(FindOrder, CopesWithHubs) {
    constexpr VariableId kRim = 30'000;
    EdgeList edges;
    for (VariableId i = 0; i < kRim; ++i)
        edges.insert(edges.end(), {{i, (i + 1) % kRim}, {i, kRim}, {i, kRim + 1}});
    EXPECT_EQ(width_found(kRim + 2, edges), 4);
}

TEST(FindOrder, GivesUpOnWhatIsFarTooWide) {
    EXPECT_FALSE(width_found(90'000, grid_edges(300, 300)));
}

}  // namespace
}  // namespace cavity::orders

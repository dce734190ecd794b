#include "cavity/variational/forest_weights.h"

#include <algorithm>
#include <bit>

#include "cavity/base/costs.h"
#include "cavity/base/disjoint_sets.h"

namespace cavity::variational {

namespace {

constexpr size_t kUsualForests = 32;
/// More forests than usual are drawn, up to this many, while some table is in none of them.
constexpr size_t kMostForests = 256;
constexpr double kLeastStrength = 0.02;

/// How far a table is from a sum of unary terms, judged by its last variable against the others.
double coupling_strength(const PotentialView& table) {
    constexpr double kFloor = -20;
    const size_t columns = table.shape.back(), rows = table.values.size() / columns;
    const auto at = [&](size_t row, size_t column) {
        return std::max(table.values[row * columns + column], kFloor);
    };
    std::vector<double> row_means(rows), column_means(columns);
    double mean = 0, squares = 0;
    for (size_t row = 0; row < rows; ++row) {
        for (size_t column = 0; column < columns; ++column) {
            row_means[row] += at(row, column) / columns;
            column_means[column] += at(row, column) / rows;
        }
        mean += row_means[row] / rows;
    }
    for (size_t row = 0; row < rows; ++row) {
        for (size_t column = 0; column < columns; ++column)
            squares += std::pow(at(row, column) - row_means[row] - column_means[column] + mean, 2);
    }
    return std::sqrt(squares / table.values.size());
}

/// Tables in no forest so far go first, and the others by their appearances over their strength. Ranks are
/// logarithmic, in steps of about 1%.
uint32_t rank_of(double appearances, double strength) {
    const auto key = static_cast<float>(std::max(appearances - 0.5, kLeastStrength / 4) / strength);
    return std::bit_cast<uint32_t>(key) >> 17;
}

/// Kruskal's algorithm: a table joins the forest if no two of its variables are connected yet.
std::vector<uint8_t> grow_forest(const FactorGraph& graph, std::span<const FactorId> order) {
    std::vector<uint8_t> is_in(graph.factor_count());
    DisjointSets trees(graph.variable_count());
    std::vector<uint32_t> names;
    for (const FactorId factor : order) {
        names.clear();
        for (const VariableId variable : graph.scope(factor)) names.push_back(trees.find(variable));
        if (names.size() > 2) std::ranges::sort(names);
        if (std::ranges::adjacent_find(names) != names.end()) continue;
        is_in[factor] = 1;
        for (const uint32_t name : std::span(names).subspan(1)) trees.join(names[0], name);
    }
    return is_in;
}

}  // namespace

ForestWeights::ForestWeights(const NodeModel& model, Budget& budget)
    : root(model.graph.variable_count()),
      parent(model.graph.edge_count()),
      appearance(model.graph.factor_count()) {
    const FactorGraph& graph = model.graph;
    const size_t variables = graph.variable_count();
    std::vector<double> strengths(graph.potentials().size(), 0);
    for (const FactorId factor : model.couplings) {
        double& strength = strengths[graph.potential_id(factor)];
        if (strength == 0)
            strength = std::clamp(coupling_strength(graph.potential(factor)), kLeastStrength, 1.0);
    }

    std::vector<FactorId> order = model.couplings, earlier_order = order;
    std::vector<uint32_t> ranks(order.size()), starts;
    std::vector<VariableId> reached;
    size_t forests = 0, unused = order.size();
    const double kept = 0.75 * budget.seconds_left();
    do {
        order.swap(earlier_order);
        uint32_t lowest = ~0U, highest = 0;
        for (size_t i = 0; const FactorId factor : earlier_order) {
            ranks[i] = rank_of(appearance[factor], strengths[graph.potential_id(factor)]);
            lowest = std::min(lowest, ranks[i]);
            highest = std::max(highest, ranks[i++]);
        }
        counting_sort(
            order.empty() ? 0 : highest - lowest + 1, starts,
            [&](const auto& add) {
                for (size_t i = 0; i < ranks.size(); ++i) add(ranks[i] - lowest, earlier_order[i]);
            },
            [&](size_t place, FactorId factor) { order[place] = factor; });
        std::vector<uint8_t> is_in = grow_forest(graph, order), is_reached(variables);
        for (size_t i = 0; i < variables; ++i) {
            const auto start = static_cast<VariableId>((i + forests * variables / kUsualForests) % variables);
            if (is_reached[start] != 0) continue;
            ++root[start];
            for (reached = {start}; !reached.empty();) {
                const VariableId variable = reached.back();
                reached.pop_back();
                is_reached[variable] = 1;
                for (const auto& slot : model.slots[variable]) {
                    if (std::exchange(is_in[slot.factor], 0) == 0) continue;
                    unused -= appearance[slot.factor]++ == 0;
                    ++parent[slot.edge];
                    if (slot.arity == 2) {
                        reached.push_back(slot.neighbour);
                    } else {
                        std::ranges::remove_copy(graph.scope(slot.factor), std::back_inserter(reached),
                                                 variable);
                    }
                }
            }
        }
        ++forests;
        budget.spend(Costs::kForestEdge * graph.edge_count());
    } while (forests < (unused > 0 ? kMostForests : kUsualForests) && budget.seconds_left() > kept);

    // The tables that are left share the weight of one more forest, each being alone in its own.
    for (double& weight : root) weight += unused > 0;
    for (const FactorId factor : order) {
        if (appearance[factor] > 0) continue;
        parent[graph.first_edge(factor)] = appearance[factor] = 1.0 / unused;
        for (const VariableId child : graph.scope(factor).subspan(1)) root[child] -= 1.0 / unused;
    }
    for (auto* weights : {&root, &parent, &appearance}) {
        for (double& weight : *weights) weight = std::max(weight, 0.0) / (forests + (unused > 0));
    }
}

}  // namespace cavity::variational

#include "cavity/orders/greedy_order.h"

#include <algorithm>
#include <bit>

namespace cavity::orders {

namespace {

constexpr size_t kVariablesBetweenReports = 4096;

/// The variable with the least score, in a tournament.
class LeastScore {
  public:
    explicit LeastScore(size_t count) : count_(count), winners_(2 * count, kAbsent) {}

    VariableId variable() const { return static_cast<VariableId>(winners_[1]); }
    /// Scores are not negative, so their bits sort as they do. The sign's bit puts a postponed variable last.
    void set(VariableId variable, float score, bool is_postponed) {
        replay(variable,
               uint64_t{is_postponed} << 63 | uint64_t{std::bit_cast<uint32_t>(score)} << 32 | variable);
    }
    void remove(VariableId variable) { replay(variable, kAbsent); }

  private:
    static constexpr uint64_t kAbsent = ~uint64_t{0};

    void replay(VariableId variable, uint64_t winner) {
        for (size_t node = count_ + variable; node > 0 && winners_[node] != winner; node /= 2) {
            winners_[node] = winner;
            winner = std::min(winner, winners_[node ^ 1]);
        }
    }

    size_t count_;
    std::vector<uint64_t> winners_;
};

}  // namespace

OrderTrial greedy_order(FillGraph graph, const Greed& greed, RandomStream& random, double most_entries,
                        Budget& budget, const Narrowing* narrowing, double most_steps) {
    const size_t steps_before = graph.steps();
    std::vector<float> handicaps(graph.size());
    for (float& handicap : handicaps) handicap = 1 + greed.noise * 0x1p-32 * random.bits32();
    LeastScore next(graph.size());
    const auto score = [&](VariableId variable) {
        const FillGraph::Vertex& vertex = graph[variable];
        double fill = std::max(0.0, greed.weighted ? vertex.weighted_fill : vertex.fill);
        if (greed.per_degree) fill /= greed.weighted ? vertex.neighbour_states + 1 : vertex.degree + 1;
        next.set(variable, static_cast<float>(fill) * handicaps[variable], vertex.is_postponed);
    };
    for (VariableId variable = 0; variable < graph.size(); ++variable) score(variable);

    EliminationOrder order;
    order.variables.reserve(graph.size());
    const auto steps = [&] { return graph.steps() - steps_before + 16.0 * graph.size(); };
    for (size_t left = graph.size(); left > 0; --left) {
        const VariableId variable = next.variable();
        const double entries = graph.clique_entries(variable);
        if (narrowing != nullptr && entries > narrowing->most_clique_entries && graph[variable].degree > 0) {
            const auto merit = [&](VariableId v) { return narrowing->readiness[v] * graph[v].degree; };
            const VariableId held = std::ranges::max(
                variable, std::ranges::max(graph.neighbours(variable), {}, merit), {}, merit);
            next.remove(held);
            std::ranges::for_each(graph.hold(held), score);
            continue;
        }
        order.entries += entries;
        if (order.entries > most_entries || steps() > most_steps) return {std::nullopt, steps()};
        order.variables.push_back(variable);
        next.remove(variable);
        for (const VariableId changed : graph.eliminate(variable)) {
            if (changed != variable) score(changed);
        }
        if (order.variables.size() % kVariablesBetweenReports == 0) budget.advance();
    }
    return {std::move(order), steps()};
}

OrderTrial sweep_order(const InteractionGraph& graph, VariableId start, bool mirrored, double most_entries) {
    std::vector<VariableId> order = graph.breadth_first(start, mirrored);
    std::ranges::reverse(order);
    if (!graph.goes_last.empty())
        std::ranges::stable_partition(order, [&](VariableId variable) { return !graph.goes_last[variable]; });
    const auto tree = EliminationTree::of(graph, order, most_entries);
    const double steps = 4.0 * graph.neighbours.items.size();
    if (!tree) return {std::nullopt, steps};
    return {EliminationOrder{std::move(order), tree->entries}, steps + tree->separators.items.size()};
}

EliminationOrder eliminate_simplicial(FillGraph& graph, Budget& budget) {
    EliminationOrder order;
    order.variables.reserve(graph.size());
    std::vector<VariableId> waiting(graph.size());
    std::iota(waiting.begin(), waiting.end(), 0);
    for (size_t next = 0; next < waiting.size(); ++next) {
        const VariableId variable = waiting[next];
        if (graph[variable].eliminated || graph[variable].is_postponed || graph[variable].fill > 0) continue;
        order.entries += graph.clique_entries(variable);
        order.variables.push_back(variable);
        for (const VariableId changed : graph.eliminate(variable)) {
            if (graph[changed].fill == 0) waiting.push_back(changed);
        }
        if (order.variables.size() % kVariablesBetweenReports == 0) budget.advance();
    }
    return order;
}

}  // namespace cavity::orders

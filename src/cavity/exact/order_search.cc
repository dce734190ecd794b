#include "cavity/exact/order_search.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cavity/base/parallel.h"
#include "cavity/base/philox.h"
#include "cavity/exact/fill_graph.h"

namespace cavity {

namespace {

/// The steps of search that each entry of the best order so far pays for.
constexpr double kStepsPerEntry = 0.06;
/// What a greedy order costs at the least.
constexpr double kGreedyStepsPerVariable = 60;
constexpr size_t kFirstProbe = 4096;
constexpr size_t kVariablesBetweenReports = 4096;

/// The variable with the least score, in a tournament.
class LeastScore {
  public:
    explicit LeastScore(size_t count) : count_(count), winners_(2 * count, kAbsent) {}

    VariableId variable() const { return static_cast<VariableId>(winners_[1]); }
    /// Scores are not negative, so their bits sort as they do.
    void set(VariableId variable, float score) {
        replay(variable, uint64_t{std::bit_cast<uint32_t>(score)} << 32 | variable);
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

struct Trial {
    std::optional<EliminationOrder> order;
    double steps = 0;
};

Trial sweep(const InteractionGraph& graph, VariableId start, bool mirrored, double most_entries) {
    std::vector<VariableId> order = graph.breadth_first(start, graph.size(), true, mirrored);
    std::ranges::reverse(order);
    const auto tree = EliminationTree::of(graph, order, most_entries);
    const double steps = 4.0 * graph.neighbours.items.size();
    if (!tree) return {std::nullopt, steps};
    return {EliminationOrder{std::move(order), tree->entries}, steps + tree->separators.items.size()};
}

/// How a greedy order scores a variable.
struct Greed {
    bool weighted;    ///< Counts each missing edge by its ends' cardinalities.
    bool per_degree;  ///< Divides by the neighbours, which favours finishing a large clique over starting
                      ///< another.
    double noise;     ///< Each variable's score is multiplied by its own draw from [1, 1 + noise).
};

Trial greedy(FillGraph graph, const Greed& greed, RandomStream& random, double most_entries,
             WorkMeter& meter) {
    const size_t steps_before = graph.steps();
    std::vector<float> handicaps(graph.size());
    for (float& handicap : handicaps) handicap = 1 + greed.noise * 0x1p-32 * random.bits32();
    LeastScore next(graph.size());
    const auto score = [&](VariableId variable) {
        const FillGraph::Vertex& vertex = graph[variable];
        double fill = std::max(0.0, greed.weighted ? vertex.weighted_fill : vertex.fill);
        if (greed.per_degree) fill /= greed.weighted ? vertex.neighbour_states + 1 : vertex.degree + 1;
        next.set(variable, static_cast<float>(fill) * handicaps[variable]);
    };
    for (VariableId variable = 0; variable < graph.size(); ++variable) score(variable);

    EliminationOrder order;
    order.variables.reserve(graph.size());
    const auto steps = [&] { return graph.steps() - steps_before + 16.0 * graph.size(); };
    while (order.variables.size() < graph.size()) {
        const VariableId variable = next.variable();
        order.entries += graph.clique_entries(variable);
        if (order.entries > most_entries) return {std::nullopt, steps()};
        order.variables.push_back(variable);
        next.remove(variable);
        for (const VariableId changed : graph.eliminate(variable)) {
            if (changed != variable) score(changed);
        }
        if (order.variables.size() % kVariablesBetweenReports == 0) meter.add(0);
    }
    return {std::move(order), steps()};
}

/// Eliminates, while there is one, a variable whose neighbours are all joined. No order can do better by
/// them.
EliminationOrder eliminate_simplicial(FillGraph& graph, WorkMeter& meter) {
    EliminationOrder order;
    order.variables.reserve(graph.size());
    std::vector<VariableId> waiting(graph.size());
    std::iota(waiting.begin(), waiting.end(), 0);
    for (size_t next = 0; next < waiting.size(); ++next) {
        const VariableId variable = waiting[next];
        if (graph[variable].eliminated || graph[variable].fill > 0) continue;
        order.entries += graph.clique_entries(variable);
        order.variables.push_back(variable);
        for (const VariableId changed : graph.eliminate(variable)) {
            if (graph[changed].fill == 0) waiting.push_back(changed);
        }
        if (order.variables.size() % kVariablesBetweenReports == 0) meter.add(0);
    }
    return order;
}

class Search {
  public:
    Search(const InteractionGraph& graph, const OrderBudget& budget, WorkMeter& meter)
        : graph_(graph), start_(graph), budget_(budget), meter_(meter) {}

    std::optional<EliminationOrder> run() {
        // Rounds hold one trial at first, and then enough to share among threads.
        constexpr size_t kTrialsAlone = 32, kLaterRound = 16;
        std::vector<Trial> round;
        for (size_t done = 0; worth_more(done); done += round.size()) {
            round.resize(done < kTrialsAlone ? 1 : kLaterRound);
            parallel_for(budget_.threads, round.size(), 1,
                         [&](size_t i, size_t) { round[i] = trial(done + i); });
            for (Trial& result : round) {
                steps_ += result.steps;
                if (result.order && (!best_ || result.order->entries < best_->entries))
                    best_ = std::move(result.order);
            }
            meter_.add(round.size());
        }
        return std::move(best_);
    }

  private:
    bool worth_more(size_t trials_done) const {
        constexpr size_t kTrialsBeforeGivingUp = 4;
        const double within_reach = best_ ? std::min(1.0, budget_.affordable_entries / best_->entries) : 0;
        if (within_reach < 1 && trials_done < kTrialsBeforeGivingUp) return true;
        return best_ && steps_ < kStepsPerEntry * budget_.uses * best_->entries * within_reach * within_reach;
    }

    Trial trial(size_t index) const {
        const double most_entries = best_ ? best_->entries : budget_.most_entries;
        RandomStream random(budget_.seed, index);
        if (index == 1 || index == 3) return sweep(graph_, 0, index == 1, most_entries);
        if (index % 16 == 15)
            return sweep(graph_, random.below(graph_.size()), index % 32 == 15, most_entries);
        const uint32_t style = index == 0 ? 3 : index == 2 ? 0 : random.bits32();
        const double noise = index <= 2 ? 1e-3 : std::pow(30, random.uniform() - 1);
        return greedy(start_, {(style & 1) != 0, (style & 2) != 0, noise}, random, most_entries, meter_);
    }

    const InteractionGraph& graph_;
    FillGraph start_;
    const OrderBudget& budget_;
    WorkMeter& meter_;
    std::optional<EliminationOrder> best_;
    double steps_ = 0;
};

std::optional<EliminationOrder> order_whole_graph(const InteractionGraph& graph, const OrderBudget& budget,
                                                  WorkMeter& meter) {
    if (graph.size() >= kFirstProbe) {
        // A long, thin graph needs nothing more.
        Trial quick = sweep(graph, 0, true,
                            kGreedyStepsPerVariable * graph.size() / (kStepsPerEntry * budget.uses + 1));
        if (quick.order && quick.order->entries <= budget.most_entries) return std::move(quick.order);
    }
    if (graph.has_core(static_cast<size_t>(std::log2(budget.most_entries + 1)))) return std::nullopt;

    EliminationOrder order;
    std::vector<VariableId> rest;
    {
        FillGraph shrinking(graph);
        order = eliminate_simplicial(shrinking, meter);
        for (VariableId variable = 0; variable < graph.size(); ++variable) {
            if (!shrinking[variable].eliminated) rest.push_back(variable);
        }
    }
    if (!rest.empty() && order.entries <= budget.most_entries) {
        const auto best = Search(graph.induced(rest), budget, meter).run();
        if (!best) return std::nullopt;
        for (const VariableId variable : best->variables) order.variables.push_back(rest[variable]);
        order.entries += best->entries;
    }
    if (order.entries > budget.most_entries) return std::nullopt;
    return order;
}

}  // namespace

std::optional<EliminationOrder> find_order(const InteractionGraph& graph, const OrderBudget& budget,
                                           WorkMeter& meter) {
    meter.expect("orders", 0);
    OrderBudget any_order = budget;
    any_order.uses = 0;
    for (size_t size = kFirstProbe; 4 * size <= graph.size(); size *= 4) {
        const InteractionGraph part = graph.induced(graph.breadth_first(graph.size() / 2, size));
        if (!order_whole_graph(part, any_order, meter)) return std::nullopt;
    }
    return order_whole_graph(graph, budget, meter);
}

}  // namespace cavity

#include "cavity/orders/order_search.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/parallel.h"
#include "cavity/orders/greedy_order.h"

namespace cavity::orders {

namespace {

/// The steps of search that each entry of the best order so far pays for.
constexpr double kStepsPerEntry = 0.06;
/// A plan may be used only once after all, so the hope of reuse buys at most about 50 ms.
constexpr double kMostStepsForReuse = 3e7;
/// A search that has stopped gaining ends after about 3 ms where it is far from affordable, and later
/// otherwise.
constexpr double kStepsWithoutGain = 2e6;
/// What a greedy order costs at the least.
constexpr double kGreedyStepsPerVariable = 60;
constexpr size_t kFirstProbe = 2048;
/// Trials before this one are fixed: a greedy order, and a sweep each way.
constexpr size_t kFirstRandomTrial = 3;

/// Tries orders until its budget is spent.
class Search {
  public:
    Search(const InteractionGraph& graph, const OrderBudget& effort, Budget& budget)
        : graph_(graph), start_(graph), effort_(effort), budget_(budget) {}

    std::optional<EliminationOrder> run() {
        // Rounds hold one trial at first, and then enough to share among threads.
        constexpr size_t kTrialsAlone = 32, kLaterRound = 16;
        std::vector<OrderTrial> round;
        for (size_t done = 0; worth_more(done); done += round.size()) {
            round.resize(done < kTrialsAlone ? 1 : kLaterRound);
            parallel_for(effort_.threads, round.size(), 1,
                         [&](size_t i, size_t) { round[i] = trial(done + i); });
            for (OrderTrial& result : round) {
                steps_ += result.steps;
                if (!result.order || (best_ && result.order->entries >= best_->entries)) continue;
                best_ = std::move(result.order);
                steps_at_last_gain_ = steps_;
            }
            budget_.advance(round.size());
        }
        return std::move(best_);
    }

  private:
    bool worth_more(size_t trials_done) const {
        if (!best_) return trials_done < kFirstRandomTrial;
        const double within_reach = std::min(1.0, effort_.affordable_entries / best_->entries);
        if (within_reach < 1 && trials_done < kFirstRandomTrial) return true;
        const double patience = within_reach < 0.125 ? 1 : 8;
        if (steps_ > patience * (8 * steps_at_last_gain_ + kStepsWithoutGain)) return false;
        const double for_one_use = kStepsPerEntry * best_->entries * within_reach * std::sqrt(within_reach);
        return steps_ < std::min(effort_.uses * for_one_use, for_one_use + kMostStepsForReuse);
    }

    OrderTrial trial(size_t index) const {
        const double most_entries = best_ ? best_->entries : effort_.most_entries;
        RandomStream random(effort_.seed, ~index);  // Samples take the streams from 0 up.
        if (index == 0) return greedy_order(start_, {true, true, 1e-3}, random, most_entries, budget_);
        if (index < kFirstRandomTrial) return sweep_order(graph_, 0, index == 1, most_entries);
        if (index % 32 == 31)
            return sweep_order(graph_, random.below(graph_.size()), random.below(2) == 0, most_entries);
        // Noisy, weighted fill per degree is the best score on most models, but not on all, so each part is
        // drawn.
        const Greed greed{random.below(6) != 0, random.below(6) != 0, 3 * std::pow(16, -random.uniform())};
        return greedy_order(start_, greed, random, most_entries, budget_);
    }

    const InteractionGraph& graph_;
    FillGraph start_;
    const OrderBudget& effort_;
    Budget& budget_;
    std::optional<EliminationOrder> best_;
    double steps_ = 0, steps_at_last_gain_ = 0;
};

std::optional<EliminationOrder> order_whole_graph(const InteractionGraph& graph, const OrderBudget& effort,
                                                  Budget& budget) {
    if (graph.size() >= kFirstProbe) {
        // On a long, thin graph, a greedy order would take longer to find than it could save.
        const double good_enough =
            kGreedyStepsPerVariable * graph.size() / (kStepsPerEntry * effort.uses + 1);
        OrderTrial quick = sweep_order(graph, 0, true, std::min(good_enough, effort.most_entries));
        if (quick.order) return std::move(quick.order);
    }
    if (graph.has_core(static_cast<size_t>(std::log2(effort.most_entries + 1)))) return std::nullopt;

    std::optional<FillGraph> shrinking(graph);
    EliminationOrder order = eliminate_simplicial(*shrinking, budget);
    std::vector<VariableId> rest;
    for (VariableId variable = 0; variable < graph.size(); ++variable) {
        if (!(*shrinking)[variable].eliminated) rest.push_back(variable);
    }
    shrinking.reset();
    if (!rest.empty() && order.entries <= effort.most_entries) {
        const auto best = Search(graph.induced(rest), effort, budget).run();
        if (!best) return std::nullopt;
        for (const VariableId variable : best->variables) order.variables.push_back(rest[variable]);
        order.entries += best->entries;
    }
    if (order.entries > effort.most_entries) return std::nullopt;
    return order;
}

}  // namespace

bool has_too_wide_part(const InteractionGraph& graph, const OrderBudget& effort, Budget& budget) {
    budget.expect("orders", 0);
    const OrderBudget any_order{
        .most_entries = effort.most_entries_in_a_part, .uses = 0, .seed = effort.seed};
    for (size_t size = kFirstProbe; (size == kFirstProbe ? 2 : 8) * size <= graph.size(); size *= 4) {
        if (!order_whole_graph(graph.induced(graph.neighbourhood(graph.size() / 2, size)), any_order, budget))
            return true;
    }
    return false;
}

std::optional<EliminationOrder> find_order(const InteractionGraph& graph, const OrderBudget& effort,
                                           Budget& budget) {
    if (has_too_wide_part(graph, effort, budget)) return std::nullopt;
    return order_whole_graph(graph, effort, budget);
}

}  // namespace cavity::orders

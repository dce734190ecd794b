#include "cavity/search/branching.h"

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/orders/greedy_order.h"

namespace cavity::search {

namespace {

/// This keeps the recursion within a thread's stack.
constexpr size_t kMostDepth = 1000;
/// The dual descends while a sweep closes this share of the room between the bound and the threshold.
constexpr double kLeastShareOfASweep = 0.02;
constexpr double kLeastShareAtTheRoot = 0.002;
/// Where little room is left, that can go on for thousands of sweeps, and a branch closes it sooner.
constexpr double kMostShareOfOneDescent = 0.1;
/// Once this share of the states is ruled out, the network is reduced before anything else.
constexpr double kShareWorthReducing = 0.25;
/// A network is eliminated if that takes no more entries than so many sweeps take work. After a failure, it
/// is tried again on this share of the variables.
constexpr double kSweepsWorthAnElimination = 300;
constexpr double kShareForAnotherOrder = 0.7;
/// A lead below this share of the room counts as a tie.
constexpr double kCloseLead = 0.04;
/// First branches are the larger, so a search may end this many times sooner than its progress foretells.
constexpr double kOptimism = 8;

/// The variable in the most tables for each of its states, among those whose two best states are close.
VariableId choose_variable(const Network& network, const Dual& dual, double room) {
    VariableId best = 0;
    double best_score = 0;
    for (VariableId variable = 0; variable < network.size(); ++variable) {
        double second = kLogZero, states = 0;
        bool has_met_best = false;
        for (const double lead : dual.belief(variable)) {
            if (lead != 0 || std::exchange(has_met_best, true)) second = std::max(second, lead);
            states += lead != kLogZero;
        }
        const double score = network.slots[variable].size() / (states * (kCloseLead - second / room));
        if (score > best_score) std::tie(best, best_score) = std::pair(variable, score);
    }
    return best;
}

}  // namespace

bool Brancher::spend(double work) {
    const bool has_more = budget_.spend(work);
    const double spent = budget_.seconds_spent() - started_;
    const bool has_hope = spent < std::min(1.0, kOptimism * share_done_) * most_seconds_;
    is_cut_short_ |= !has_more || (spent > seconds_ && !has_hope);
    return !is_cut_short_;
}

Brancher::Outcome Brancher::solve(const Network& network, double threshold, double seconds,
                                  double most_seconds) {
    tolerance_ = tolerance_at(threshold);
    started_ = budget_.seconds_spent();
    seconds_ = seconds;
    most_seconds_ = most_seconds;
    share_done_ = 0;
    is_cut_short_ = false;
    std::optional<Solution> better = branch(network, threshold + tolerance_, {1, 0, 0, SIZE_MAX});
    const double value = better ? better->value : threshold;
    return {std::move(better), is_cut_short_ ? std::max(root_bound_, value) : value, !is_cut_short_,
            share_done_};
}

std::optional<Solution> Brancher::eliminate(const Network& network, double most_entries) {
    std::vector<State> cardinalities(network.size());
    for (VariableId variable = 0; variable < network.size(); ++variable)
        cardinalities[variable] = network.states(variable);
    const double most_neighbours = std::log(most_entries + 1) / std::log(std::ranges::min(cardinalities));
    const Lists<VariableId> scopes{{network.scopes.starts.begin(), network.scopes.starts.end()},
                                   network.scopes.items};
    const auto graph = orders::InteractionGraph::of_scopes(std::move(cardinalities), scopes);
    spend(Costs::kJoinedNeighbour * graph.neighbours.items.size());
    if (graph.has_core(static_cast<size_t>(most_neighbours))) return std::nullopt;
    const orders::OrderTrial trial =
        orders::greedy_order(orders::FillGraph(graph), {true, true, 1e-3}, random_, most_entries, budget_);
    spend(Costs::kOrderStep * trial.steps);
    if (!trial.order) return std::nullopt;

    Residue residue(network, nullptr, Residue::kAny, contractor);
    if (residue.constant == kLogZero) return Solution();
    residue.eliminate_all(trial.order->variables);
    Solution best{residue.constant, std::vector<State>(network.size())};
    residue.expand(best.states);
    budget_.spend(residue.work);
    return best;
}

bool Brancher::descend(Dual& dual, double threshold, double least_share) {
    const double end = budget_.seconds_spent() + kMostShareOfOneDescent * seconds_;
    for (bool is_first = true;; is_first = false) {
        const double before = dual.bound;
        const bool has_room = dual.sweep(threshold);
        if (!spend(dual.sweep_work) || !has_room || dual.ruled_out > kShareWorthReducing * dual.states)
            return has_room;
        const double room = threshold > kLogZero ? dual.bound - threshold : 1 - dual.bound;
        if (!is_first && (before - dual.bound <= least_share * room || budget_.seconds_spent() > end))
            return true;
    }
}

std::optional<Solution> Brancher::branch(const Network& network, double threshold, Step step) {
    Dual dual(network);
    const bool has_room =
        descend(dual, threshold, step.depth == 0 ? kLeastShareAtTheRoot : kLeastShareOfASweep);
    if (step.depth++ == 0) root_bound_ = has_room ? dual.bound : threshold;
    if (!has_room) {
        share_done_ += step.share;
        return std::nullopt;
    }
    step.bytes += network.bytes() + dual.bytes();
    is_cut_short_ |= step.bytes + 2 * network.bytes() > most_bytes_ || step.depth > kMostDepth;
    if (is_cut_short_) return std::nullopt;

    const auto solve_where = [&](Residue::Allowed allowed) {
        Residue residue(network, &dual, allowed, contractor);
        return solve_parts(residue, network.size(), threshold, step);
    };
    if (dual.ruled_out > kShareWorthReducing * dual.states) return solve_where(Residue::kAny);
    if (network.size() < kShareForAnotherOrder * step.too_wide) {
        const double most_entries = std::min(kSweepsWorthAnElimination * dual.sweep_work,
                                             (most_bytes_ - step.bytes) / sizeof(double));
        if (std::optional<Solution> best = eliminate(network, most_entries)) {
            share_done_ += step.share;
            return best->value > threshold ? best : std::nullopt;
        }
        step.too_wide = network.size();
    }

    const VariableId chosen =
        choose_variable(network, dual, threshold > kLogZero ? dual.bound - threshold : 1 - dual.bound);
    const auto belief = dual.belief(chosen);
    const State favourite = std::ranges::max_element(belief) - belief.begin();
    std::optional<Solution> best;
    step.share /= 2;
    for (const bool takes_it : {true, false}) {
        if (is_cut_short_) break;
        std::optional<Solution> found = solve_where(
            [&](VariableId variable, State x) { return variable != chosen || (x == favourite) == takes_it; });
        if (!found) continue;
        threshold = found->value + tolerance_;
        best = std::move(found);
    }
    return best;
}

// No part is above 0, so each must pass what the constant and the parts before it leave of the threshold.
std::optional<Solution> Brancher::solve_parts(Residue& residue, size_t variables, double threshold,
                                              Step step) {
    std::vector<Network> parts;
    if (residue.constant > threshold) residue.eliminate_where_it_shrinks();
    if (residue.constant > threshold) parts = residue.split();
    spend(residue.work);
    step.bytes += residue.bytes();
    double value = residue.constant;
    for (size_t part = 0; part < parts.size() && value > threshold; ++part) {
        Step inner = step;
        inner.share = part + 1 == parts.size() ? std::exchange(step.share, 0) : 0;
        const std::optional<Solution> best =
            is_cut_short_ ? std::nullopt : branch(parts[part], threshold - value, inner);
        value = best ? value + best->value : kLogZero;
        if (best) residue.set(part, best->states);
    }
    share_done_ += step.share;
    if (!(value > threshold)) return std::nullopt;
    Solution solution{value, std::vector<State>(variables)};
    residue.expand(solution.states);
    return solution;
}

}  // namespace cavity::search

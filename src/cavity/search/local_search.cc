#include "cavity/search/local_search.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/costs.h"

namespace cavity::search {

namespace {

/// Annealing and fusion get this many times the time of balls, unless the last gain came from a ball.
constexpr double kFusionsPerBall = 4;
/// A ball may take this many seconds, and this share of what all have taken so far.
constexpr double kFirstSecondsOfABall = 1e-3, kShareOfABall = 0.005;
constexpr double kBallGrowth = 1.05, kBallShrinkage = 0.85;
/// A run of annealing may take the work of this many quiet sweeps, and this share of all so far.
constexpr double kFirstSweepsOfARun = 300;
constexpr double kShareOfARun = 0.03;
/// Some runs only warm the best assignment, which suits a network that is hard to cool.
constexpr double kShareWarmed = 0.25, kLeastHeat = 0.3;
/// A fusion may take this many times as long as the run before it.
constexpr double kFusionPerRun = 2;

/// About so many connected variables, in ascending order. One joins the sooner, the more tables it shares
/// with those that have.
std::vector<VariableId> random_ball(const Network& network, size_t size, RandomStream& random) {
    std::vector<VariableId> ball, frontier{random.below(network.size())};
    std::vector<bool> has_joined(network.size());
    while (ball.size() < size && !frontier.empty()) {
        std::swap(frontier[random.below(frontier.size())], frontier.back());
        const VariableId variable = frontier.back();
        frontier.pop_back();
        if (has_joined[variable]) continue;
        has_joined[variable] = true;
        ball.push_back(variable);
        for (const Network::Slot& slot : network.slots[variable]) {
            std::ranges::copy_if(network.scopes[slot.table], std::back_inserter(frontier),
                                 [&](VariableId other) { return !has_joined[other]; });
        }
    }
    std::ranges::sort(ball);
    return ball;
}

}  // namespace

bool solve_within(const Network& network, std::span<const VariableId> variables, Residue::Allowed allowed,
                  double seconds, Brancher& brancher, Budget& budget, std::vector<State>& states) {
    Residue residue(network, variables, allowed, states, brancher.contractor);
    std::vector<Network> parts;
    if (residue.constant > kLogZero) residue.eliminate_where_it_shrinks();
    if (residue.constant > kLogZero) parts = residue.split();
    budget.spend(residue.work);
    if (residue.constant == kLogZero) return true;
    bool is_complete = true;
    for (size_t part = 0; part < parts.size(); ++part) {
        const std::vector<State> present = residue.project(part, states);
        const Brancher::Outcome outcome = brancher.solve(parts[part], parts[part].value(present), seconds);
        residue.set(part, outcome.better ? outcome.better->states : present);
        is_complete &= outcome.is_complete;
    }
    residue.expand(states);
    return is_complete;
}

// An equal one is taken too, so that the search drifts across plateaus.
void LocalSearch::offer(Solution found) {
    if (found.value >= best_.value) best_ = std::move(found);
}

void LocalSearch::solve_a_ball() {
    const std::vector<VariableId> ball = random_ball(network_, static_cast<size_t>(ball_size_), random_);
    const double seconds = kFirstSecondsOfABall + kShareOfABall * seconds_in_balls_;
    const bool is_complete =
        solve_within(network_, ball, Residue::kAny, seconds, brancher_, budget_, best_.states);
    best_.value = value_of(best_.states);
    has_solved_all_ = is_complete && ball.size() == network_.size();
    ball_size_ =
        std::clamp(ball_size_ * (is_complete ? kBallGrowth : kBallShrinkage), 2.0, network_.size() + 2.0);
}

Solution LocalSearch::fuse(const Solution& a, const Solution& b, double seconds) {
    std::vector<VariableId> differing;
    for (VariableId variable = 0; variable < network_.size(); ++variable) {
        if (a.states[variable] != b.states[variable]) differing.push_back(variable);
    }
    Solution fused = a.value >= b.value ? a : b;
    const auto is_of_either = [&](VariableId variable, State x) {
        return x == a.states[variable] || x == b.states[variable];
    };
    solve_within(network_, differing, is_of_either, seconds, brancher_, budget_, fused.states);
    fused.value = value_of(fused.states);
    return fused;
}

double LocalSearch::value_of(std::span<const State> states) {
    budget_.spend(Costs::kComparedScope * (network_.size() + network_.scopes.items.size()));
    return network_.value(states);
}

void LocalSearch::anneal_and_fuse() {
    if (!annealer_) {
        annealer_.emplace(network_, best_.states, random_, budget_);
        return offer({value_of(annealer_->first_result), annealer_->first_result});
    }
    const double work = std::min(kFirstSweepsOfARun * annealer_->sweep_work() +
                                     kShareOfARun * seconds_in_fusions_ * Budget::kWorkPerSecond,
                                 budget_.work_left() / 2);
    const double seconds = kFusionPerRun * work / Budget::kWorkPerSecond;
    const bool is_warmed = random_.uniform() < kShareWarmed;
    Solution found{
        0, annealer_->run(best_.states, is_warmed ? std::lerp(kLeastHeat, 1.0, random_.uniform()) : 1, work,
                          random_, budget_)};
    found.value = value_of(found.states);
    size_t rank = 0;
    for (; !is_warmed && rank < lineages_.size() && !lineages_[rank].states.empty(); ++rank)
        found = fuse(found, std::exchange(lineages_[rank], {}), seconds);
    offer(fuse(found, best_, seconds));
    if (is_warmed) return;
    if (rank == lineages_.size()) lineages_.emplace_back();
    lineages_[rank] = std::move(found);
}

void LocalSearch::run(double seconds) {
    for (const double end = budget_.seconds_spent() + seconds;
         budget_.seconds_spent() < end && !budget_.exhausted();) {
        const double started = budget_.seconds_spent(), before = best_.value;
        const bool fuses =
            seconds_in_fusions_ < (ball_gained_last_ ? 1 : kFusionsPerBall) * seconds_in_balls_;
        fuses ? anneal_and_fuse() : solve_a_ball();
        (fuses ? seconds_in_fusions_ : seconds_in_balls_) += budget_.seconds_spent() - started;
        if (best_.value > before + tolerance_at(before)) ball_gained_last_ = !fuses;
        if (has_solved_all_) return;
    }
}

}  // namespace cavity::search

#include "cavity/syndrome/gaps/census.h"

#include <algorithm>

namespace cavity::syndrome {

namespace {

/// The steps of a search, and its further steps for each variable of the correction.
constexpr double kLeastSteps = 60;
constexpr double kStepsPerVariable = 1;
/// Steps are cheap where checks have few variables, and there a search tries at least this many variables.
constexpr double kLeastBranches = 1500;
/// The steps of a search for detours, for each variable in which a rival differs.
constexpr size_t kStepsPerDetour = 8;
/// The search moves to a lighter correction at most this often.
constexpr size_t kMostMoves = 3;

}  // namespace

CycleCensus::CycleCensus(const SearchGraph& graph, std::span<const float> weights, double effort)
    : stretch_(std::sqrt(std::max(1.0, effort))),
      least_steps_(std::max(kLeastSteps, kLeastBranches / (1.0 + graph.tanner.max_check_degree()))),
      search_(graph, weights),
      referee_(graph, ClassRule::keep),
      detours_(weights.size()) {}

void CycleCensus::take(Contest& contest, std::span<const float> weights, Poll poll) {
    for (size_t moves = 0;; ++moves) {
        centre_ = contest.standings.leader();
        contest.census.logical_class = contest.standings.entries[0].logical_class;
        const double steps = stretch_ * (least_steps_ + kStepsPerVariable * centre_.size());
        search_.run(centre_, weights, contest.changes, static_cast<size_t>(steps), poll);
        const auto cheapest = std::ranges::min_element(search_.cycles(), {}, &Cycle::cost);
        if (cheapest == search_.cycles().end() || cheapest->cost >= -kLeastGain) break;
        enter(*cheapest, contest, weights);
        if (moves == kMostMoves) break;
    }
    contest.census.depth = -std::log(search_.unexplored_odds());
    sum_rivals(contest, weights);
}

double CycleCensus::excess_entropy(const Contest& contest, const Support& rival,
                                   std::span<const float> weights, Poll poll) {
    const Support& leader = contest.standings.leader();
    return entropy_of(rival, leader, contest, weights, poll) -
           entropy_of(leader, rival, contest, weights, poll);
}

double CycleCensus::entropy_of(const Support& own, const Support& other, const Contest& contest,
                               std::span<const float> weights, Poll poll) {
    centre_ = own;
    search_.run_for_detours(own, other, weights, contest.changes, kStepsPerDetour, poll);
    share_out_detours();
    double entropy = 0;
    for (const uint32_t v : own) {
        if (!std::ranges::binary_search(other, v)) entropy += std::log1p(detours_[v]);
        detours_[v] = 0;
    }
    return entropy;
}

void CycleCensus::enter(const Cycle& cycle, Contest& contest, std::span<const float> weights) {
    solution_ = centre_;
    search_.for_each_variable(cycle.path, [&](uint32_t v) { solution_.push_back(v); });
    parity::cancel_pairs(solution_);
    referee_.enter(contest.standings, solution_, weights);
}

void CycleCensus::share_out_detours() {
    for (const Cycle& cycle : search_.cycles()) {
        if (cycle.logical_class != 0) continue;
        solution_.clear();
        search_.for_each_variable(cycle.path, [&](uint32_t v) {
            if (std::ranges::binary_search(centre_, v)) solution_.push_back(v);
        });
        for (const uint32_t v : solution_)
            detours_[v] += std::exp(-std::max(cycle.cost, 0.F)) / solution_.size();
    }
}

void CycleCensus::sum_rivals(Contest& contest, std::span<const float> weights) {
    logical_cycles_.clear();
    std::ranges::copy_if(search_.cycles(), std::back_inserter(logical_cycles_), &Cycle::logical_class);
    if (logical_cycles_.empty()) return;
    std::ranges::sort(logical_cycles_, {}, [](const Cycle& cycle) {
        return std::tuple(cycle.logical_class, cycle.cost, cycle.path);
    });
    share_out_detours();
    for (auto next = logical_cycles_.begin(); next != logical_cycles_.end();) {
        const Cycle& cheapest = *next;
        double odds = 0;  // Relative to the cheapest, which keeps them in range.
        for (; next != logical_cycles_.end() && next->logical_class == cheapest.logical_class; ++next) {
            double lost = 1;
            search_.for_each_variable(next->path, [&](uint32_t v) { lost += detours_[v]; });
            odds += std::exp(cheapest.cost - next->cost) / lost;
        }
        Census& census = contest.census;
        census.rivals.push_back(
            {census.logical_class ^ cheapest.logical_class, cheapest.cost, cheapest.cost - std::log(odds)});
        enter(cheapest, contest, weights);
    }
    for (const uint32_t v : centre_) detours_[v] = 0;
}

}  // namespace cavity::syndrome

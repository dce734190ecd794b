#pragma once

#include "cavity/search/annealer.h"
#include "cavity/search/branching.h"

namespace cavity::search {

/// Moves some variables of an assignment to their best allowed states, given the rest. Each independent part
/// of them gets `seconds` of branch and bound. Returns whether that was enough for all.
bool solve_within(const Network& network, std::span<const VariableId> variables, Residue::Allowed allowed,
                  double seconds, Brancher& brancher, Budget& budget, std::vector<State>& states);

/// Improves an assignment by exact moves in two kinds of large neighbourhood.
///
/// - A *ball* of nearby variables is solved again. Balls grow while that is quick.
/// - Two assignments are *fused*: each variable takes the state of one or the other, whichever is best
///   for the whole. Annealing supplies them. Runs are fused in pairs, those results in pairs, and so on,
///   which gives the best assignment ever stronger partners that owe nothing to it.
class LocalSearch {
  public:
    /// All but the seed must outlive it.
    LocalSearch(const Network& network, Solution& best, Brancher& brancher, uint64_t seed, Budget& budget)
        : network_(network), best_(best), brancher_(brancher), budget_(budget), random_(seed, 0) {}

    /// It ends sooner if it `has_solved_all`.
    void run(double seconds);
    /// Whether the last ball was the whole network, and was solved in its time.
    bool has_solved_all() const { return has_solved_all_; }

  private:
    void solve_a_ball();
    void anneal_and_fuse();
    Solution fuse(const Solution& a, const Solution& b, double seconds);
    void offer(Solution found);
    double value_of(std::span<const State> states);

    const Network& network_;
    Solution& best_;
    Brancher& brancher_;
    Budget& budget_;
    RandomStream random_;
    std::optional<Annealer> annealer_;
    /// The one at index k, if it has states, is fused from 2^k runs.
    std::vector<Solution> lineages_;
    bool has_solved_all_ = false, ball_gained_last_ = true;
    double ball_size_ = 16;
    double seconds_in_balls_ = 0, seconds_in_fusions_ = 0;
};

}  // namespace cavity::search

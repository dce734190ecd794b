#pragma once

#include "cavity/base/philox.h"
#include "cavity/search/residue.h"

namespace cavity::search {

struct Solution {
    double value = kLogZero;
    std::vector<State> states;
};

/// Values this close to one count as equal to it, so that a search need not tell ties apart.
inline double tolerance_at(double value) {
    return value == kLogZero ? 0 : 1e-12 * -value;
}

/// Depth-first branch and bound, in which each branch is a new and smaller network.
///
/// A step lowers the dual bound, which also rules out states, and then parts one variable's best state from
/// its others. Each side is reduced, and its independent parts are solved one by one. A part that is narrow
/// enough is eliminated outright.
class Brancher {
  public:
    Brancher(double most_bytes, Budget& budget)
        : contractor(1, budget), most_bytes_(most_bytes), budget_(budget) {}

    struct Outcome {
        std::optional<Solution> better;
        /// No assignment passes this by more than the threshold's tolerance.
        double bound;
        bool is_complete;
        double share_done;  ///< The share of the tree that was searched, as in `Step::share`.
    };

    /// Looks for the best assignment whose value passes `threshold`. After `seconds` of the budget it goes on
    /// only while it may hope to end within `most_seconds`.
    Outcome solve(const Network& network, double threshold, double seconds, double most_seconds = 0);

    tables::Contractor contractor;

  private:
    /// Where a step stands in the tree.
    struct Step {
        double share;  ///< Its share of the whole tree, if each branch were half of its parent.
        double bytes;  ///< The memory that the steps above it hold.
        size_t depth;
        size_t too_wide;  ///< The variables of the last network above that could not be eliminated.
    };

    std::optional<Solution> branch(const Network& network, double threshold, Step step);
    std::optional<Solution> solve_parts(Residue& residue, size_t variables, double threshold, Step step);
    /// Returns nothing if that would take more entries.
    std::optional<Solution> eliminate(const Network& network, double most_entries);
    /// Returns whether the bound is still above the threshold.
    bool descend(Dual& dual, double threshold, double least_share);
    bool spend(double work);

    double most_bytes_;
    Budget& budget_;
    RandomStream random_{0, 0};
    double tolerance_ = 0, started_ = 0, seconds_ = 0, most_seconds_ = 0;
    double share_done_ = 0, root_bound_ = 0;
    bool is_cut_short_ = false;
};

}  // namespace cavity::search

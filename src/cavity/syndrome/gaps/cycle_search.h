#pragma once

// Every correction of a syndrome is the known one plus some cycles. The *cost* of a cycle is the weight of
// the variables that it adds, less the weight of those that it takes out. So the odds of a rival class are
// about the sum of exp(-cost) over its cycles.
//
// A *path* is the start of a cycle, and leaves some checks unmet. Each step picks one of those, and branches
// on the variable that is to meet it. Paths are taken in the order of their *outlook*: the cost so far, plus
// a *debt* for each unmet check. A check that the correction still holds has a negative debt, since a
// variable can be taken out there.

#include "cavity/base/lists.h"
#include "cavity/syndrome/gaps/path_agenda.h"
#include "cavity/syndrome/polish.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// Lists the cheapest cycles near a correction, for a fixed amount of work.
class CycleSearch {
  public:
    struct Cycle {
        uint32_t path;
        float cost;
        uint64_t logical_class;
    };

    /// The graph must outlive the search.
    CycleSearch(const SearchGraph& graph, std::span<const float> weights);

    /// `weights` are the shared ones with `changes` applied.
    void run(const Support& correction, std::span<const float> weights,
             std::span<const parity::PriorChange> changes, size_t steps, Poll poll);

    /// Seeks only the cycles that stay in the class, from those variables of the correction that `other`
    /// lacks.
    void run_for_detours(const Support& correction, const Support& other, std::span<const float> weights,
                         std::span<const parity::PriorChange> changes, size_t steps_per_start, Poll poll);

    /// They are distinct.
    std::span<const Cycle> cycles() const { return cycles_; }
    void for_each_variable(uint32_t path, const auto& visit) const {
        for (; path != kRoot; path = paths_[path].parent) visit(paths_[path].variable);
    }
    /// The sum of exp(-outlook) over the paths that it had no time for.
    double unexplored_odds() const { return agenda_.odds(); }

  private:
    static constexpr uint32_t kRoot = 0;
    /// Bits of a variable's role.
    static constexpr uint8_t kInCorrection = 1, kOnPath = 2;

    struct Path {
        uint32_t parent = kRoot, variable = 0;
        uint32_t unmet_begin = 0, unmet_end = 0;  ///< In `unmet_`.
        float cost = 0;
        uint64_t logical_class = 0;
        uint64_t key = 0;       ///< The fingerprint of its set of variables.
        uint64_t residual = 0;  ///< That of its unmet checks.
    };
    struct Check {
        /// Its share of the weight of the correction's variables on it. That is its debt once they are out.
        float refund = 0;
        uint32_t holders = 0;  ///< How many of those the path has not taken out.
        bool is_unmet = false;
    };

    void begin(const Support& correction, std::span<const float> weights,
               std::span<const parity::PriorChange> changes, size_t steps);
    void explore(size_t steps, Poll poll);
    void set_debts(const Support& correction, std::span<const parity::PriorChange> changes);
    void reset_debts(const Support& correction, std::span<const parity::PriorChange> changes);
    void add_starts(const Support& correction, std::span<const parity::PriorChange> changes);
    /// A path with one more variable, whose unmet checks are not yet listed.
    Path extended(uint32_t path, uint32_t variable) const;
    /// Returns false for a set of variables that has been met before.
    bool is_new(const Path& path);
    void add_path(Path path);
    void branch(uint32_t path);
    /// Looks up the variables that would close a path after this step, which finds a cycle two steps early.
    void close_after(PathAgenda::Step step);
    void enter_path(uint32_t path);
    void leave_path(uint32_t path);
    /// What a step through this variable adds to the outlook.
    float rise_by(uint32_t variable) const;

    const SearchGraph& graph_;
    std::span<const float> weights_;
    /// Each check's variables, by their degree, which keeps the loops over their checks predictable.
    Lists<uint32_t, uint32_t> branches_;
    std::vector<float> shared_debts_;
    Support logical_starts_;
    std::vector<Check> checks_;
    /// For each check, what flipping it adds to the outlook of the path in hand.
    std::vector<float> debts_;
    std::vector<uint8_t> roles_;
    std::vector<Path> paths_;
    Support unmet_;
    std::vector<uint64_t> met_keys_;  ///< A hash table.
    size_t met_count_ = 0;
    bool seeks_rivals_ = true;
    float best_logical_cost_ = INFINITY;
    PathAgenda agenda_;
    std::vector<std::pair<uint32_t, float>> open_;  ///< The branches of one path, with their outlooks.
    Support closing_;
    std::vector<Cycle> cycles_;
};

}  // namespace cavity::syndrome

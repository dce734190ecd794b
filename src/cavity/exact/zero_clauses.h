#pragma once

// The zeros of some factors as clauses, in the order encoding. A variable x with q states left has the
// propositions x ≥ 1, ..., x ≥ q - 1, so that one clause rules out a whole run of zeros:
//
//     ψ(a, y) = 0 for s ≤ y < t     becomes     x < a  ∨  x ≥ a + 1  ∨  y < s  ∨  y ≥ t.

#include "cavity/graph/domains.h"
#include "cavity/sat/cadical.h"

namespace cavity::exact {

class ZeroClauses {
  public:
    /// Reads each factor entry by entry, over the states that are left. It stops when the budget ends or the
    /// clauses pass `most_bytes`, and `solve` then answers nothing. The arguments must outlive this.
    ZeroClauses(const FactorGraph& model, const graph::Domains& domains, std::span<const FactorId> factors,
                double most_bytes, uint64_t seed, Budget& budget);

    /// Whether some assignment avoids every zero. Conflicts are counted as work, so that without a time limit
    /// the outcome repeats.
    std::optional<bool> solve(double most_conflicts);
    /// Moves an assignment to the solution that was just found. A variable in no clause stays if it may.
    void read_solution(std::span<State> assignment) const;

  private:
    static constexpr int32_t kUnnumbered = -1;

    bool add(FactorId factor);
    int32_t at_least(VariableId variable, State place);
    /// Lets the open clause hold unless the variable's place among its states is from `begin` to before
    /// `end`.
    void add_outside(VariableId variable, State begin, State end);
    bool is_within_limits();

    const FactorGraph& model_;
    const graph::Domains& domains_;
    double most_bytes_;
    Budget& budget_;
    sat::Cadical solver_;
    std::vector<int32_t> bases_;  ///< x ≥ s is the proposition `bases_[x] + s`.
    int32_t propositions_ = 0;
    double literals_ = 0;
    bool is_loaded_;
};

}  // namespace cavity::exact

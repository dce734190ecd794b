#pragma once

#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "cavity/graph/evidence.h"

namespace cavity::graph {

/// The states of each variable that hard zeros have not ruled out.
///
/// `propagate` makes them arc consistent: each state that is left has, in each of its factors, a positive
/// entry among the states that are left. These are exactly the states to which BP gives a positive belief.
/// The model must outlive the domains. Copies are cheap and independent.
class Domains {
  public:
    /// Starts with every state possible, and the factors with zeros queued for the first `propagate`.
    explicit Domains(const FactorGraph& model);

    bool model_has_zeros() const;
    /// A flag per state: nonzero where it is possible.
    std::span<const unsigned char> possible(VariableId variable) const {
        return {possible_.data() + first_state_[variable], possible_.data() + first_state_[variable + 1]};
    }
    State count(VariableId variable) const { return counts_[variable]; }

    void exclude(VariableId variable, State state);
    void assign(VariableId variable, State state);
    /// Excludes the states to which checked evidence gives no weight.
    void apply(const Evidence& evidence);
    /// Returns false if a variable has no state left, or a factor no entry.
    [[nodiscard]] bool propagate();

    /// The states that have been ruled out, in order.
    std::span<const Evidence::Observation> exclusions() const { return trail_; }
    /// A point to which `undo` can return. Take it after a `propagate` that succeeded.
    size_t mark() const { return trail_.size(); }
    void undo(size_t mark);

    /// The work of propagating since the last call. On a formula, one choice can revise thousands of factors.
    double take_work() { return std::exchange(work_, 0); }

  private:
    struct Constraints;

    bool revise(FactorId factor);
    bool wake_neighbours();

    const FactorGraph* model_;
    std::shared_ptr<const Constraints> constraints_;
    const size_t* first_state_;
    Buffer<unsigned char> possible_;
    Buffer<State> counts_;
    std::vector<Evidence::Observation> trail_;
    size_t propagated_ = 0;  ///< How many exclusions have had their factors queued.
    double work_ = 0;
    std::deque<FactorId> waiting_;
    std::vector<bool> is_waiting_;
};

}  // namespace cavity::graph

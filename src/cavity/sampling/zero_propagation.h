#pragma once

#include "cavity/sat/propagator.h"
#include "cavity/tables/scaled_tables.h"

namespace cavity::sampling {

/// A partial assignment of the free variables, with all that follows from it by the hard zeros.
///
/// Each state has a literal, and the two of a binary variable negate each other. A zero becomes the clause
/// that one of its variables is in another state.
class ZeroPropagation {
  public:
    static constexpr State kOpen = ~State{0};

    /// `tables` must be logarithms. Throws `LimitError` if the clauses pass `most_bytes` or the budget.
    ZeroPropagation(const tables::ScaledTables& tables, double most_bytes, Budget& budget);

    /// Whether the zeros have been shown to leave no assignment.
    bool is_refuted() const { return clauses_.is_refuted(); }
    /// The state of each variable, or `kOpen`.
    std::span<const State> states() const { return states_; }
    bool is_possible(VariableId variable, State state) const {
        return !clauses_.is_false(literal_of(variable, state));
    }

    /// Gives an open variable a possible state. After a dead end it returns false, having learnt to avoid
    /// that one, and having taken back some of the choices.
    bool choose(VariableId variable, State state);
    /// Takes back every choice.
    void restart();

    /// The number of dead ends in which a variable has had a part.
    uint64_t dead_ends_of(VariableId variable) const;
    /// The work since the last call.
    double take_work() { return clauses_.take_work(); }
    double bytes() const { return sat::Propagator::bytes(first_literals_.back() / 2.0, literals_); }

  private:
    sat::Literal literal_of(VariableId variable, State state) const {
        const sat::Literal first = first_literals_[variable];
        return first + (first_literals_[variable + 1] == first + 2 ? state : 2 * state);
    }
    void add_clause(std::span<const sat::Literal> clause, Budget& budget);
    void add_one_state_of(VariableId variable, State states, Budget& budget);
    void add_zeros_of(const tables::ScaledTables& tables, size_t table, Budget& budget);
    void read_trail(size_t from);

    std::vector<sat::Literal> first_literals_;
    /// For each literal, the state that it stands for, or `kOpen` if it only rules one out.
    std::vector<Evidence::Observation> meanings_;
    sat::Propagator clauses_;
    std::vector<State> states_;
    double most_bytes_, literals_ = 0;
};

}  // namespace cavity::sampling

#pragma once

#include "cavity/survey/formula.h"
#include "cavity/survey/values.h"

namespace cavity::survey {

/// What is left of a formula once some variables have values.
struct Remainder {
    Formula formula;
    std::vector<uint32_t> variables;  ///< What each of its variables was called before.
};

/// Drops the clauses that `values` satisfy, the literals that they falsify, and the
/// variables that are then in no clause. `sources` receives the edge that each new edge came from.
Remainder remainder_of(const Formula& formula, const Values& values,
                       std::vector<uint32_t>* sources = nullptr);

/// Values for some of a normalised formula's variables, under unit propagation.
class PartialAssignment {
  public:
    /// `formula` must outlive this.
    explicit PartialAssignment(const Formula& formula);

    /// Propagates the unit clauses. False proves the formula unsatisfiable.
    bool propagate_units();
    /// Sets a free variable and all that follows. If a clause fails, nothing changes and this returns false.
    bool assign(uint32_t variable, uint32_t value);
    /// The variables that the last `assign` set.
    std::span<const uint32_t> assigned() const { return trail_; }
    void release(uint32_t variable);

    const Values& values() const { return values_; }

  private:
    /// Sets the last literal of each clause that has no other left. False if one has none at all.
    bool enforce_short_clauses();
    void set(Literal literal);

    const Formula& formula_;
    Lists<uint32_t> occurrences_;
    Values values_;
    std::vector<uint32_t> not_false_;  ///< Literals, by clause.
    std::vector<uint32_t> trail_;
    std::vector<uint32_t> short_clauses_;
};

}  // namespace cavity::survey

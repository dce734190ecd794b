#pragma once

#include "cavity/base/budget.h"
#include "cavity/base/lists.h"
#include "cavity/graph/adjacency.h"
#include "cavity/graph/factor_graph.h"

namespace cavity::loopy {

/// Assignments that suit a model's couplings, whatever its fields, as starts from which BP finds its modes.
///
/// The start for a state s puts one variable of each connected part in that state, and grows from there: each
/// variable takes the state that its neighbours so far vote for. That gives the checkerboards of an
/// antiferromagnet, and the q ground states of a Potts model however its states are labelled. Frustration can
/// mislead the growth, and factors on more than two variables do not vote, so the constant assignments are
/// starts too.
class CoherentStarts {
  public:
    /// The model must outlive this.
    CoherentStarts(const FactorGraph& model, Budget& budget);

    /// Every variable in `state`, counted modulo its number of states.
    std::vector<State> constant(State state) const;
    /// Whether growth can give anything else.
    bool can_grow() const { return adjacency_.has_value(); }
    std::vector<State> grown(State state, Budget& budget);
    /// Whether the starts that have been given may be far from the model's modes: they overrule more than a
    /// few votes, or a factor has more than two variables.
    bool may_be_frustrated() const { return may_be_frustrated_; }

  private:
    /// What a pair's table makes of one state of one of its variables.
    struct Vote {
        State state;   ///< The other variable's best state.
        float margin;  ///< Its lead in nats over the next best, once the table's fields are taken out.
    };

    void add_votes(const PotentialView& potential, Budget& budget);

    const FactorGraph& model_;
    /// For each potential, a vote for each state of the first variable, then of the second; or none.
    Lists<Vote> votes_;
    std::optional<graph::Adjacency> adjacency_;
    bool may_be_frustrated_ = false;
};

}  // namespace cavity::loopy

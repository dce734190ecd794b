#pragma once

// Changed copies of a model. Variables and factors keep their numbers and their names.

#include "cavity/graph/evidence.h"

namespace cavity {

/// Pearl's do(): each variable of `settings` is cut off from its parents. An observation sets it to a state,
/// and a likelihood to that distribution. Throws `InputError` for a variable that is set twice, or that has
/// no one conditional distribution.
FactorGraph intervene(const FactorGraph& model, const Evidence& settings);

/// The model with another potential on one factor's scope. A conditional factor stays one.
FactorGraph with_potential(const FactorGraph& model, FactorId factor, const PotentialView& potential);

/// The model with other rows for P(child | parents), which are taken as by `FactorGraph::add_conditional`.
FactorGraph with_conditional(const FactorGraph& model, VariableId child, std::span<const double> rows);

/// The factor that is a variable's distribution given its parents. Throws `InputError` unless there is just
/// one.
FactorId conditional_of(const FactorGraph& model, VariableId child);

}  // namespace cavity

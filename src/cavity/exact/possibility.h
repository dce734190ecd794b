#pragma once

// Whether the hard zeros leave any assignment that agrees with the evidence. That is a question of
// satisfiability, which is usually far easier than a sum over the same factors.

#include "cavity/base/budget.h"
#include "cavity/exact/exact_query.h"
#include "cavity/graph/evidence.h"

namespace cavity::exact {

/// Returns whether some assignment was found at which all of `factors` and the evidence are positive. False
/// means that the budget or the options' memory ran out first. Throws `ImpossibleEvidence` if there is none.
///
/// Factors with no zero cost next to nothing. The others are read entry by entry, so large structured ones
/// should have been decomposed.
bool prove_possible(const FactorGraph& model, const Evidence& evidence, std::vector<FactorId> factors,
                    const ExactOptions& options, Budget& budget);

/// The same for all the factors of any model.
bool prove_possible(const FactorGraph& model, const Evidence& evidence, const ExactOptions& options,
                    Budget& budget);

/// Looks for such an assignment, and moves `assignment` to it. Returns and throws as `prove_possible` does.
bool make_possible(const FactorGraph& model, const Evidence& evidence, const ExactOptions& options,
                   Budget& budget, std::span<State> assignment);

}  // namespace cavity::exact

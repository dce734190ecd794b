#pragma once

#include "cavity/base/budget.h"
#include "cavity/exact/exact_query.h"
#include "cavity/graph/evidence.h"

namespace cavity {

/// Like `exact_answer` for a plain query, but it anneals a slow tree, and fits a large one into the memory
/// limit by islands and by conditioning. The options' own limits on time are ignored, in favour of `budget`.
///
/// Throws `LimitError` as soon as the budget is seen to be too small, which leaves most of it.
Answer conditioned_answer(const FactorGraph& model, const Evidence& evidence, const Query& query,
                          const ExactOptions& options, Budget& budget);

/// Whether `conditioned_answer` would set out, which takes its search for a plan.
bool can_condition(const FactorGraph& model, const Evidence& evidence, const Query& query,
                   const ExactOptions& options, Budget& budget);

}  // namespace cavity

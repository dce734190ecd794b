#pragma once

#include <functional>

#include "cavity/base/budget.h"
#include "cavity/exact/exact_query.h"
#include "cavity/graph/evidence.h"

namespace cavity {

/// Another way to an exact answer, which may fail. It is told the counted seconds that it would save.
using Shortcut = std::function<std::optional<Answer>(double)>;

/// Like `exact_answer` for a plain query, but it anneals a slow tree, and fits a large one into the memory
/// limit by islands and by conditioning. The options' own limits on time are ignored, in favour of `budget`.
/// A `shortcut` is tried before a tree that fits but has large cliques.
///
/// Throws `LimitError` as soon as the budget is seen to be too small, which leaves most of it.
Answer conditioned_answer(const FactorGraph& model, const Evidence& evidence, const Query& query,
                          const ExactOptions& options, Budget& budget, const Shortcut& shortcut = {});

/// Whether `conditioned_answer` would find a plan within the limits. This runs the same search for one.
bool can_condition(const FactorGraph& model, const Evidence& evidence, const Query& query,
                   const ExactOptions& options, Budget& budget);

}  // namespace cavity

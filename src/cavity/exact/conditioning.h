#pragma once

#include <functional>

#include "cavity/base/budget.h"
#include "cavity/exact/exact_query.h"
#include "cavity/graph/evidence.h"

namespace cavity {

/// Tries another way to an exact answer, and may fail. Its argument is the seconds of counted work that
/// success would save.
using Shortcut = std::function<std::optional<Answer>(double)>;

/// Like `exact_answer` for a plain query other than `Task::mmap`, but it improves a slow elimination order by
/// annealing, and fits a large tree into memory by checkpoints (the island algorithm) and by conditioning.
/// The options' own limits on time are ignored, in favour of `budget`. A `shortcut` is tried before a slow
/// tree with large cliques, and before conditioning.
///
/// Throws `LimitError` as soon as the budget proves too small, which leaves most of it unspent.
Answer conditioned_answer(const FactorGraph& model, const Evidence& evidence, const Query& query,
                          const ExactOptions& options, Budget& budget, const Shortcut& shortcut = {});

/// Whether `conditioned_answer` would find a plan within the limits. This runs the same search for one.
bool can_condition(const FactorGraph& model, const Evidence& evidence, const Query& query,
                   const ExactOptions& options, Budget& budget);

}  // namespace cavity

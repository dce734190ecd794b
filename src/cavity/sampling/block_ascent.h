#pragma once

#include "cavity/sampling/sampled_model.h"

namespace cavity::sampling {

/// Improves an answer's assignment by finding the best states of one random block after another, given the
/// rest. The blocks grow whenever they stop gaining, as far as the memory limit and the budget allow.
///
/// It ends when the answer's gap is closed or, unless it is `tireless`, when the largest blocks have stopped
/// gaining. Returns whether it gained. Throws `LimitError` where the tables pass either limit.
bool ascend_by_blocks(const SampledModel& model, bool tireless, Budget& budget, Answer& answer);

}  // namespace cavity::sampling

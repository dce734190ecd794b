#pragma once

#include "cavity/infer/infer.h"

namespace cavity {

/// What `Method::automatic` does with a plain query where no exact answer is within the limits: the best
/// approximation that the budget pays for. It is never less than BP, which is all that a large model gets.
Answer approximate(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                   Budget& budget);

/// Whether a budget of so many seconds pays for more than BP.
bool affords_more_than_bp(const FactorGraph& model, const InferOptions& options, double seconds);

/// BP, which stops when the budget's clock does. Counted work is charged to it afterwards.
Answer budgeted_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                   Budget& budget);

}  // namespace cavity

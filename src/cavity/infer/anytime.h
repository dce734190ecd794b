#pragma once

#include "cavity/infer/method_options.h"

namespace cavity::inference {

/// What `Method::automatic` does for marginals and log Z where no exact answer is within the limits. It
/// weighs the fixed points of BP. If the budget pays for more, it shares that among several approximations,
/// and keeps the best. Its log Z is NaN if no estimate has support.
Answer estimate(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                Budget& budget);

/// An approximation sees only the contradictions that propagating zeros finds. This looks for the rest with a
/// small share of the budget, and throws `ImpossibleEvidence` if there is one.
void refuse_if_impossible(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                          Budget& budget);

/// Whether a budget of so many seconds pays for more than BP.
bool affords_more_than_bp(const FactorGraph& model, const InferOptions& options, double seconds);

}  // namespace cavity::inference

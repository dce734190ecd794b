#pragma once

// `Task::map` without a junction tree.

#include "cavity/infer/infer.h"

namespace cavity::inference {

/// `Method::search`, which is also what `Method::automatic` does where no exact answer is within the limits.
///
/// Message passing gives a first assignment. A search follows, unless the model is too large for one, or is
/// large and has a negligible gap.
Answer likeliest(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                 Budget& budget);

/// `Method::trw`.
Answer likeliest_by_trw(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                        Budget& budget);

/// A search in a small share of the `seconds` that a junction tree would take, if that pays for one. Its
/// answer is `exact` if it is proved.
std::optional<Answer> likeliest_in_brief(const FactorGraph& model, const Evidence& evidence,
                                         const InferOptions& options, double seconds, Budget& budget);

}  // namespace cavity::inference

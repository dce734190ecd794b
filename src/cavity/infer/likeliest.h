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

/// The likeliest assignment, if a search can prove it in a small share of the `seconds` that a junction tree
/// would take.
std::optional<Answer> prove_likeliest(const FactorGraph& model, const Evidence& evidence,
                                      const InferOptions& options, double seconds, Budget& budget);

}  // namespace cavity::inference

#pragma once

#include "cavity/infer/method_options.h"

namespace cavity::inference {

/// What `Method::automatic` does for `Task::map` where no exact answer is within the limits.
Answer likeliest(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                 Budget& budget);

/// The likeliest assignment, if TRW-S can prove it in a small share of the `seconds` that a junction tree
/// would take.
std::optional<Answer> prove_by_the_dual(const FactorGraph& model, const Evidence& evidence,
                                        const InferOptions& options, double seconds, Budget& budget);

}  // namespace cavity::inference

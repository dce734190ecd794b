#pragma once

#include "cavity/infer/method_options.h"

namespace cavity::inference {

/// What `Method::automatic` does where no exact answer is within the limits and the budget pays for more than
/// BP: it shares that among several approximations, BP first, and keeps the best.
Answer best_of_several(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                       Budget& budget);

/// The likeliest assignment, if TRW-S can prove it in a small share of the `seconds` that a junction tree
/// would take.
std::optional<Answer> prove_by_the_dual(const FactorGraph& model, const Evidence& evidence,
                                        const InferOptions& options, double seconds, Budget& budget);

/// An approximation sees only the contradictions that propagating zeros finds. This looks for the rest with a
/// small share of the budget, and throws `ImpossibleEvidence` if there is one.
void refuse_if_impossible(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                          Budget& budget);

/// Whether a budget of so many seconds pays for more than BP.
bool affords_more_than_bp(const FactorGraph& model, const InferOptions& options, double seconds);

/// Loopy BP, charged to the budget. The budget stops it only if the user has set a limit.
Answer budgeted_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                   Budget& budget);

}  // namespace cavity::inference

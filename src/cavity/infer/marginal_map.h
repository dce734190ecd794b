#pragma once

#include "cavity/infer/infer.h"

namespace cavity::inference {

/// `infer` within a budget that the caller holds.
using BudgetedInfer = Answer (*)(const FactorGraph&, const Evidence&, const InferOptions&, Budget&);

/// Answers `Task::mmap`: exactly where a constrained order fits the limits, and otherwise by a search. The
/// search puts questions of the other tasks to `infer`.
Answer answer_marginal_map(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                           Budget& budget, BudgetedInfer infer);

}  // namespace cavity::inference

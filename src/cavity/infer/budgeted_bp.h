#pragma once

#include "cavity/infer/infer.h"

namespace cavity::inference {

/// Loopy BP, charged to the budget. The budget stops it only if the user has set a limit.
Answer budgeted_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                   Budget& budget);

/// Unless the user has given a number of sweeps, `most_sweeps` is that number and counted work limits the
/// run.
Answer run_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
              std::optional<size_t> most_sweeps, Budget& budget);

}  // namespace cavity::inference

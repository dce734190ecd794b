#pragma once

#include "cavity/base/budget.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"

namespace cavity::search {

struct SearchOptions {
    bool is_tireless = false;  ///< Whether it goes on after its gains have stopped.
    size_t memory_limit = 0;   ///< 0 is all memory.
    uint64_t seed = 0;
};

/// A forecast of the work that `improve` needs before it can start.
double set_up_work(const FactorGraph& model);

/// Improves an answer's assignment and its bound, by turns of local search and of branch and bound, until the
/// assignment is proved optimal or the budget is spent.
///
/// Throws `ImpossibleEvidence`, or `LimitError` where the model's tables do not fit in memory.
void improve(const FactorGraph& model, const Evidence& evidence, const SearchOptions& options, Budget& budget,
             Answer& answer);

}  // namespace cavity::search

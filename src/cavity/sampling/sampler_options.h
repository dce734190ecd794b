#pragma once

#include "cavity/graph/answer.h"

namespace cavity::sampling {

struct SamplerOptions {
    Task task = Task::marginals;
    size_t memory_limit = 0;  ///< For the tables; 0 allows what the process may use.
    /// Sampling ends early once no standard error is above this. At 0 it uses its whole budget.
    double enough_precision = 0;
    uint64_t seed = 0;
    size_t threads = 0;
};

}  // namespace cavity::sampling

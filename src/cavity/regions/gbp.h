#pragma once

// Generalised belief propagation (Yedidia, Freeman and Weiss, 2005): beliefs that make Kikuchi's free energy
// stationary on regions larger than the factors.

#include "cavity/base/budget.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"
#include "cavity/loopy/bp_options.h"
#include "cavity/regions/region_options.h"

namespace cavity::regions {

/// Generalised BP heeds only `damping`, `max_iter`, `tol`, `factor_beliefs` and `threads` from `BpOptions`.
struct GbpOptions : BpOptions, RegionOptions {
    Task task = Task::marginals;
    size_t memory_limit = 0;  ///< For the tables; 0 is half of all memory.
    uint64_t seed = 0;
};

/// Marginals or log Z. The answer is `exact` where the regions form a junction tree. Throws `LimitError` if
/// even the smallest regions of the kind do not fit.
Answer generalised_bp(const FactorGraph& model, const Evidence& evidence, const GbpOptions& options,
                      Budget& budget);

}  // namespace cavity::regions

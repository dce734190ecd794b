#pragma once

// Methods whose answers carry a bound. Each bound holds wherever the iteration stops, and allows for
// rounding.

#include "cavity/base/budget.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"
#include "cavity/loopy/bp_options.h"

namespace cavity::variational {

/// These methods heed only `max_iter` and `tol` from `BpOptions`. Tree-reweighted BP also heeds `damping`.
struct VariationalOptions : BpOptions {
    Task task = Task::marginals;
    size_t memory_limit = 0;  ///< For the tables; 0 is all memory.
    uint64_t seed = 0;
    /// TRW-S also stops once its bound `has_levelled_off` by this share.
    double negligible_share = 0;
};

/// The best product distribution found from several starts: its marginals, and `log_z` = `log_z_lower`. These
/// are -infinity only if no assignment of positive weight was found.
Answer mean_field(const FactorGraph& model, const Evidence& evidence, const VariationalOptions& options,
                  Budget& budget);

/// Tree-reweighted BP (Wainwright, Jaakkola and Willsky, 2005): its beliefs, and `log_z` = `log_z_upper`.
Answer tree_reweighted(const FactorGraph& model, const Evidence& evidence, const VariationalOptions& options,
                       Budget& budget);

/// The likeliest assignment found by TRW-S, with `log_value_upper` and `proved_optimal`. It has `converged`
/// when the gap is closed, or when the bound has stopped falling and the assignment has weight.
Answer dual_map(const FactorGraph& model, const Evidence& evidence, const VariationalOptions& options,
                Budget& budget);

}  // namespace cavity::variational

#pragma once

#include <optional>

#include "cavity/factors/message_rule.h"
#include "cavity/graph/potential_pool.h"

namespace cavity::pairwise {

/// A potential on two variables, in the form whose messages are quickest.
struct PairCost {
    /// A table that is Potts or a truncated cost, up to rounding, becomes one. Any other kind becomes a
    /// table, and nothing is returned if that would be huge.
    static std::optional<PairCost> of(const PotentialPool& pool, PotentialId id);

    /// The logarithms of the two weights of `factors::pair_message`, less `log_largest`.
    double near = 0, far = 0;
    double log_largest = 0;
    double range = 0;  ///< The largest logarithm less the least finite one.
    double error = 0;  ///< The most by which the table that it stands for differs from it.
    PotentialId potential;
    State window = 0;  ///< As in `factors::MessageRule`.
    PotentialKind kind;
    /// Whether each expansion is a minimum cut: for any x, y and a, ψ(x, y) ψ(a, a) ≥ ψ(x, a) ψ(a, y). It is
    /// not worked out for a table larger than 2 by 2.
    bool is_metric = false;
    bool has_zeros = false;
};

}  // namespace cavity::pairwise

#pragma once

#include <optional>

#include "cavity/factors/message_rule.h"
#include "cavity/graph/potential_pool.h"

namespace cavity::pairwise {

/// A positive potential on two variables, in the form whose messages are quickest.
struct PairCost {
    /// A table that is Potts or a truncated cost, up to rounding, becomes one. Returns nothing for a
    /// potential with a zero.
    static std::optional<PairCost> of(const PotentialPool& pool, PotentialId id);

    /// The logarithms of the two weights of `factors::pair_message`, less `log_largest`.
    double near = 0, far = 0;
    double log_largest = 0;
    double range = 0;  ///< The largest logarithm less the least.
    double error = 0;  ///< The most by which the table that it stands for differs from it.
    PotentialId potential;
    State window = 0;  ///< As in `factors::MessageRule`.
    PotentialKind kind;
};

}  // namespace cavity::pairwise

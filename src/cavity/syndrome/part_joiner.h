#pragma once

#include <cmath>

#include "cavity/syndrome/basis_split.h"

namespace cavity::syndrome {

/// Writes the corrections of the two bases as one correction of the whole graph.
class PartJoiner {
  public:
    explicit PartJoiner(const BasisSplit& split);

    /// Uses a Y error wherever that is lighter than its halves. Returns false if it had to leave a part out,
    /// since no variable that could stand for it is allowed.
    bool join(const Support& first_parts, const Support& second_parts, std::span<const float> weights,
              Support& correction);
    /// How many *orphans* the last correction has: parts that were cheap only as half of a likely Y error,
    /// such as an erased one, and whose other half was not chosen. There the bases misled each other.
    uint32_t orphans() const { return orphans_; }

  private:
    struct Choice {
        uint32_t variable = 0;
        float weight = INFINITY;
        /// The weight of the lightest variable that holds the part, Y errors included. Only `alone` sets it.
        float lightest_source = INFINITY;
    };

    /// The lightest variable that is this part and nothing else.
    Choice alone(size_t basis, uint32_t part) const;
    /// The lightest way to add the part by a Y error, less the weight that its partner would have had alone.
    Choice with_unpaired_partner(uint32_t first_part) const;
    bool add_unpaired(size_t basis, uint32_t part, Support& correction);

    const BasisSplit& split_;
    std::span<const float> weights_;
    std::vector<uint8_t> is_unpaired_;  ///< For each part of the second basis.
    bool may_repeat_ = false;           ///< Whether the correction may hold a variable twice.
    uint32_t orphans_ = 0;
};

}  // namespace cavity::syndrome

#pragma once

#include "cavity/parity/lanes.h"

namespace cavity {

/// The scale on which a relay stores LLRs in int8. Min-sum is indifferent to scale, so it is free: the
/// weight of a typical error gets a fixed number of units, whatever the error rate.
class RelayUnits {
  public:
    RelayUnits(const TannerGraph& graph, std::span<const float> weights);

    /// int8 if it can tell this shot's weights apart and its messages can overturn them; otherwise float32.
    LlrType type_for(std::span<const PriorChange> changes) const;

    /// Min-sum with memory.
    SweepRule rule(LlrType type) const;

  private:
    size_t variable_count_;
    float units_per_nat_ = 1;
    bool fits_int8_ = true;
};

}  // namespace cavity

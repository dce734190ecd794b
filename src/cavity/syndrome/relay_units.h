#pragma once

#include "cavity/parity/lanes.h"

namespace cavity::syndrome {

/// The scale on which Relay-BP stores LLRs in int8. Min-sum's decisions do not depend on the scale, so the
/// weight of a typical error gets a fixed number of units, whatever the error rate.
class RelayUnits {
  public:
    RelayUnits(const parity::TannerGraph& graph, std::span<const float> weights);

    /// Returns int8 if that can tell this shot's weights apart and its messages can overturn them, and
    /// otherwise float32.
    LlrType type_for(std::span<const parity::PriorChange> changes) const;

    /// Min-sum with memory.
    parity::SweepRule rule(LlrType type) const;

  private:
    size_t variable_count_;
    float units_per_nat_ = 1;
    bool fits_int8_ = true;
};

}  // namespace cavity::syndrome

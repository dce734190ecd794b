#pragma once

#include "cavity/parity/chains.h"
#include "cavity/syndrome/options.h"

namespace cavity::syndrome {

/// One thread's sweeps of min-sum with memory, in int8 and in float32. Min-sum's decisions do not depend on
/// the scale, so in int8 the weight of a typical error gets a fixed number of units, whatever the error rate.
class RelayRunners {
  public:
    /// The graph and the weights must outlive the runners.
    RelayRunners(const parity::TannerGraph& graph, std::span<const float> weights,
                 const SyndromeOptions& options);

    /// Returns int8 if that can tell this shot's weights apart and its messages can overturn them, and
    /// otherwise float32.
    LlrType type_for(std::span<const parity::PriorChange> changes) const;
    /// Each is made when it is first needed.
    parity::ChainRunner& of(LlrType type);

  private:
    const parity::TannerGraph& graph_;
    std::span<const float> weights_;
    SyndromeOptions options_;
    float units_per_nat_ = 1;
    bool fits_int8_ = true;
    std::array<std::unique_ptr<parity::ChainRunner>, 2> runners_;
};

}  // namespace cavity::syndrome

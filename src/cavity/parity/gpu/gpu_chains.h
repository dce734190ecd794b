#pragma once

#include "cavity/parity/chains.h"

namespace cavity::parity {

/// Exists only if `kHasCuda`.
std::unique_ptr<ChainRunner> make_gpu_chain_runner(const TannerGraph& graph, std::span<const float> priors,
                                                   const SweepRule& rule);

}  // namespace cavity::parity

#pragma once

#include "cavity/loopy/packed_array.h"

namespace cavity::loopy {

/// A hub's edges are dealt out to the lanes of a block. Each lane then acts as a variable of its own, whose
/// prior is the hub's times all that the other lanes have heard.
struct HubLanes {
    /// `heard` has the logarithm of the product of each lane's messages, in a row of lanes per state.
    /// With `whole`, the first lane's prior takes in its own messages too, which makes it the belief.
    HubLanes(const PackedArray& hub_priors, size_t address, std::span<const double> heard, bool whole);

    PackedArray priors;
    double log_divisor = 0;  ///< The logarithm of what the first lane's prior was divided by.
};

}  // namespace cavity::loopy

#pragma once

#include "cavity/matching/poller.h"
#include "cavity/matching/regions.h"

namespace cavity::matching {

/// The first pass over a syndrome, which settles most events without a queue.
///
/// Each ball gets the largest radius that passes no other node, and that leaves a neighbouring event half of
/// their edge. So no balls overlap. Two that limit each other touch and are matched, as is one that the
/// boundary limits.
class NeighbourPairs {
  public:
    NeighbourPairs(Flood& flood, Regions& regions) : flood_(flood), regions_(regions) {}

    /// The flood and the regions must have just been reset. Returns the events that are left unmatched.
    std::span<uint32_t> match(Poller& poller);

  private:
    void set_radius(uint32_t event);

    Flood& flood_;
    Regions& regions_;
    Buffer<uint32_t> limits_;  ///< For each event, what lies across the arc that limits its radius.
    Buffer<uint32_t> unmatched_;
};

}  // namespace cavity::matching

#pragma once

// An erased qubit gives its X, Z and Y errors the prior 1/2. The three sum to zero, so each of their checks
// has two variables about which nothing is known, and sends the message 0 for ever. BP then learns nothing
// near an erasure, and OSD and LSD must rank the columns there by their priors alone. The same holds for any
// cycle of erased variables. Forbidding one variable of each loses no syndrome, and lets the messages
// through.

#include "cavity/parity/elimination.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// Finds the erased variables that are sums of other erased ones.
class SpareErasures {
  public:
    explicit SpareErasures(const parity::TannerGraph& graph)
        : graph_(graph), elimination_(graph.check_count()) {}

    /// Forbids them in a shot's `changes`, which gave it these weights. Returns whether there were any.
    bool forbid(std::span<const float> weights, std::vector<parity::PriorChange>& changes);

  private:
    const parity::TannerGraph& graph_;
    parity::Elimination elimination_;
    Support erased_;
};

}  // namespace cavity::syndrome

#pragma once

// A solver settles on one explanation and seldom leaves it. To *challenge* a correction is to make each of
// its variables heavier by a random amount, and solve again. Where the correction was clearly right, it comes
// back. Elsewhere the solver finds the next best explanation, which the referee weighs by the true weights,
// piece by piece. Challenges go on while a rival class stays close.

#include "cavity/syndrome/polish.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// Takes the corrections of `proposer`, which solves shots of `graph`, and improves those that are short or
/// disputed. The graph and the weights must outlive the solver.
std::unique_ptr<Solver> make_challenger(std::unique_ptr<Solver> proposer, const SearchGraph& graph,
                                        std::span<const float> weights, double effort);

}  // namespace cavity::syndrome

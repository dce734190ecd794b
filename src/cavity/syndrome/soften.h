#pragma once

// Where events are dense, a logical class holds many corrections of nearly equal weight, and the lightest one
// is a poor guide to the likeliest class. The beliefs of sum-product count them all. To *soften* a shot is to
// move its weights towards those beliefs before it is solved, as in belief-matching (Higgott et al. 2023).

#include "cavity/syndrome/polish.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// Whether so many checks are flipped in a typical shot that softening pays.
bool has_dense_events(const parity::TannerGraph& graph, std::span<const float> weights);

/// The beliefs also see that the two halves of a likely Y error go together, so a shot that was left with
/// orphans is worth solving again.
enum class Softened : bool { shots_with_orphans, every_shot };

/// Hands softened shots to `solver`. The graph and the weights must outlive the result.
std::unique_ptr<Solver> make_softener(std::unique_ptr<Solver> solver, const SearchGraph& graph,
                                      std::span<const float> weights, Softened which);

}  // namespace cavity::syndrome

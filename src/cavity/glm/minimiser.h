#pragma once

// Minimises a convex energy by Newton's method, on the rounds of `SmoothedTerms`.
//
// The certificate is that of Karush, Kuhn and Tucker, to within rounding: each term's slope is taken at its
// own argument, and the slopes balance so well that an exact Newton step gains nothing. Unlike a small
// gradient, that does not depend on the scales of the columns or on their correlations.

#include "cavity/glm/iteration.h"

namespace cavity::glm {

/// Goes on from `estimate`, and adds an iteration to its history for each of Newton's steps.
void minimise_convex(Nodes& nodes, Design& design, const RunOptions& options, Estimate& estimate);

}  // namespace cavity::glm

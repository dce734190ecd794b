#pragma once

// Labels are separated if some direction d, along which the regulariser is flat, gives no row a negative
// margin y [A d] and some row a positive one (Albert and Anderson, 1984). The energy then falls for ever
// along d, so it has no minimum. Its slope underflows on the way, which an iteration mistakes for a fixed
// point.

#include "cavity/glm/iteration.h"

namespace cavity::glm {

/// Whether such a d lies near `x`, at which a run with the tolerance `tol` has ended.
bool shows_separation(const Nodes& nodes, Design& design, std::span<const double> x, double tol);

}  // namespace cavity::glm

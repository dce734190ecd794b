#pragma once

// What the minimiser must know of a convex function, found from its values alone.

#include "cavity/glm/penalty.h"

namespace cavity::glm {

/// Tests convexity at points on both sides of each y. Their offsets run from 2^-16 times the root mean square
/// of y to 2^8 times the larger of that and `size`.
bool probe_convexity(const Loss::Function& function, std::span<const double> y, double size);

/// Bisects for u - centre + V f'(u) = 0, with a short secant for f'. Comparing values would place u to 1e-8
/// only, and the slope (centre - u) / V would magnify that without bound as V falls.
void search_proximal(const Loss::Function& function, const ProximalCall& call);

/// Finds the function's tail beyond each y, by evaluating it ever further out in `direction`.
std::vector<Tail> probe_tails(const Loss::Function& function, std::span<const double> y, double direction);

}  // namespace cavity::glm

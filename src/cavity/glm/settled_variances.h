#pragma once

#include "cavity/glm/terms.h"

namespace cavity::glm {

struct SettledVariances {
    Buffer<double> of_terms;  ///< V of each row, and then 1 / Lambda of each variable.
    std::vector<double> v1;
};

/// Iterates GAMP's variances alone, Gamma = 1 / (V + 1 / l'') and v1 = 1 / (Lambda + J''), with the
/// curvatures of the terms held as they are in `at`.
SettledVariances settle_variances(const Terms& terms, Design& design, std::span<const Proximal> at);

}  // namespace cavity::glm

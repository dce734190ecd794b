#pragma once

#include <cstddef>

namespace cavity::gaussian {

/// One step of Takahashi's equations on a packed lower triangle. Fills the `below` + 1 entries at `column`,
/// from the triangle of `below` columns that follows them, the `below` entries of `l`, and the pivot.
void extend_front(size_t below, const double* l, double pivot, double* column);

}  // namespace cavity::gaussian

#pragma once

#include "cavity/glm/iteration.h"

namespace cavity::glm {

/// Under a regulariser with a corner, most variables may rest at zero. Their columns then add nothing to A x,
/// and their fields matter only if they reach the threshold, so sweeps can leave those columns out.
class WorkingSet {
  public:
    /// Valid only for GAMP on a convex energy at zero temperature.
    WorkingSet(const Iteration& iteration, NarrowSweeper& sweeper)
        : iteration_(iteration), sweeper_(sweeper) {}

    /// Call after each step. Drops columns from the sweeps once few variables are near their threshold.
    void observe();

  private:
    const Iteration& iteration_;
    NarrowSweeper& sweeper_;
    Buffer<double> last_fields_, last_x_;
};

}  // namespace cavity::glm

#include "cavity/loopy/bp_options.h"

#include "cavity/base/fail.h"

namespace cavity {

void BpOptions::check() const {
    if (damping && !(*damping >= 0 && *damping < 1)) {
        fail("damping is the weight of the old message, from 0 to below 1, but got {}", *damping);
    }
    if (max_iter == 0) fail("the most sweeps to run must be at least 1, but got 0");
    if (!(tol >= 0)) fail("the tolerance must not be negative, but got {}", tol);
    if (time_limit && !(*time_limit > 0)) fail("the time limit must be positive, but got {}", *time_limit);
}

}  // namespace cavity

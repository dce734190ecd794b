#include "cavity/schedule/schedule.h"

#include "cavity/base/fail.h"

namespace cavity {

void check_sweep_settings(std::optional<double> damping, std::optional<size_t> max_iter, double tol) {
    if (damping && !(*damping >= 0 && *damping < 1)) {
        fail("damping is the weight of the old message, from 0 to below 1, but got {}", *damping);
    }
    if (max_iter == 0) fail("the most sweeps to run must be at least 1, but got 0");
    if (!(tol >= 0)) fail("the tolerance must not be negative, but got {}", tol);
}

}  // namespace cavity

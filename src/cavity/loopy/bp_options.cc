#include "cavity/loopy/bp_options.h"

#include "cavity/base/fail.h"

namespace cavity {

void BpOptions::check() const {
    check_sweep_settings(damping, max_iter, tol);
    if (time_limit && !(*time_limit > 0)) fail("the time limit must be positive, but got {}", *time_limit);
}

}  // namespace cavity

#include "cavity/base/vector_target.h"

#include <hwy/targets.h>

namespace cavity {

const char* vector_target() {
    const int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
    return hwy::TargetName(targets & -targets);  // The lowest bit is the best.
}

bool limit_vector_target(std::string_view name) {
    hwy::DisableTargets(0);
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        if (name != hwy::TargetName(target)) continue;
        hwy::DisableTargets(target - 1);
        return true;
    }
    return false;
}

}  // namespace cavity

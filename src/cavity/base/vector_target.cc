#include "cavity/base/vector_target.h"

#include <hwy/targets.h>

namespace cavity {

const char* vector_target() {
    const int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
    return hwy::TargetName(targets & -targets);  // The lowest bit is the best.
}

}  // namespace cavity

#include "cavity/base/vector_target.h"

#include <hwy/targets.h>

#include <atomic>

namespace cavity {

namespace {
std::atomic<size_t> target_changes = 0;
}

const char* vector_target() {
    const int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
    return hwy::TargetName(targets & -targets);  // The lowest bit is the best.
}

bool limit_vector_target(std::string_view name) {
    ++target_changes;
    hwy::DisableTargets(0);
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        if (name != hwy::TargetName(target)) continue;
        hwy::DisableTargets(target - 1);
        return true;
    }
    return false;
}

size_t vector_target_changes() {
    return target_changes;
}

}  // namespace cavity

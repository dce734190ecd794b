#pragma once

#include "cavity/simulate/shot_sampler.h"

namespace cavity::simulate {

/// Exists only if `kHasCuda`.
std::unique_ptr<ShotSource> make_gpu_shot_source(const ShotSampler& sampler);

}  // namespace cavity::simulate

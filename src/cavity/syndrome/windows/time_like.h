#pragma once

#include "cavity/syndrome/windows/timed_model.h"

namespace cavity::syndrome {

/// Whether some observable is flipped at one moment only, as in a stability experiment. Its logical errors
/// then run along time, and a window protects it by no more rounds than its overlap has.
bool has_time_like_observable(const TimedModel& model);

}  // namespace cavity::syndrome

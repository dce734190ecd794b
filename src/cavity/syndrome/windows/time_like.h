#pragma once

#include "cavity/syndrome/windows/timed_model.h"

namespace cavity::syndrome {

/// An observable that is flipped at one moment only, as in a stability experiment, has logical errors that
/// run along time. A window protects it by no more rounds than its overlap has. Returns the rounds that make
/// such an error negligible, or 0 if there is no such observable.
uint64_t overlap_for_time_like_observables(const TimedModel& model);

}  // namespace cavity::syndrome

#pragma once

#include "cavity/syndrome/stream_options.h"
#include "cavity/syndrome/windows/window_plan.h"

namespace cavity::syndrome {

/// Short windows, which commit soon.
std::shared_ptr<const WindowPlan> plan_stream(const FoldedModel& model, const StreamOptions& stream,
                                              const SyndromeOptions& options);

/// Long windows, which overlap little. They rest on the matrix alone, so coordinates change no result.
/// Returns null if the model is better decoded in one piece. It must have no loops.
std::shared_ptr<const WindowPlan> plan_whole_shots(const FoldedModel& model, const SyndromeOptions& options);

}  // namespace cavity::syndrome

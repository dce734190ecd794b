#pragma once

#include "cavity/codes/analysis/exit_chart.h"
#include "cavity/codes/analysis/threshold.h"
#include "cavity/codes/trellis/turbo.h"

namespace cavity::codes {

/// The curves come from log-MAP on a long stream, and the trajectory from log-MAP on frames of this code.
ExitChart turbo_exit_chart(const TurboCode& code, const ExitOptions& options);

/// The pinch-off: the noise at which the curves touch. It is the same for every k, at rate 1/3.
Threshold turbo_threshold(const TurboCode& code, ChannelKind kind, const ProgressCallback& progress = {});

}  // namespace cavity::codes

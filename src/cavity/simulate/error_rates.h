#pragma once

#include "cavity/simulate/experiment.h"

namespace cavity {

/// The counts of frames 0 to `counts.frames` - 1 at one level of noise.
struct ErrorRatePoint {
    double level = 0;
    Counts counts;
    double seconds = 0;

    /// Calls `visit(key, value)` for each figure that is reported, for `k` bits a frame. A rate over no
    /// frames is NaN.
    void report(uint64_t k, auto&& visit) const {
        const auto frames = static_cast<double>(counts.frames);
        const Interval interval = error_rate_interval(counts.frame_errors, counts.frames);
        visit("frames", counts.frames);
        visit("frame_errors", counts.frame_errors);
        visit("fer", counts.frame_errors / frames);
        visit("fer_low", interval.low);
        visit("fer_high", interval.high);
        visit("bit_errors", counts.bit_errors);
        visit("ber", counts.bit_errors / frames / k);
        visit("invalid", counts.invalid);
        visit("iterations", counts.iterations / frames);
        visit("seconds", seconds);
    }
};

struct ErrorRates {
    Setting setting;
    std::vector<ErrorRatePoint> points;
    bool interrupted = false;  ///< Cancelled before its stopping rule was met.
};

}  // namespace cavity

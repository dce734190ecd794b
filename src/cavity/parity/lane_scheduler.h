#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/parity/lanes.h"

namespace cavity {

/// A job while it holds lanes.
struct RunningJob {
    size_t index;
    size_t first_lane;
    size_t sweeps;  ///< Since it started.
};

/// Runs the jobs 0, 1, ... `job_count` - 1, each in `lanes_per_job` adjacent lanes.
///
/// `start` loads all of a job's lanes. After every sweep `finished` looks at them, and when it returns true
/// they go to the next job at once, so that no lane waits for a slow neighbour. `poll` runs before each
/// sweep, and may throw.
void run_in_lanes(Lanes& lanes, size_t job_count, size_t lanes_per_job,
                  FunctionRef<void(const RunningJob&)> start, FunctionRef<bool(const RunningJob&)> finished,
                  FunctionRef<void()> poll);

}  // namespace cavity

#include "cavity/parity/lane_scheduler.h"

namespace cavity {

void run_in_lanes(Lanes& lanes, size_t job_count, size_t lanes_per_job,
                  FunctionRef<void(const RunningJob&)> start, FunctionRef<bool(const RunningJob&)> finished,
                  FunctionRef<void()> poll) {
    if (job_count == 0) return;
    lanes.arrange(lanes_per_job, job_count * lanes_per_job);
    std::vector<RunningJob> running;
    size_t next = 0;
    for (size_t lane = 0; lane + lanes_per_job <= lanes.count() && next < job_count; lane += lanes_per_job) {
        start(running.emplace_back(RunningJob{next++, lane, 0}));
    }
    while (!running.empty()) {
        poll();
        lanes.sweep();
        for (size_t slot = running.size(); slot-- > 0;) {
            RunningJob& job = running[slot];
            ++job.sweeps;
            if (!finished(job)) continue;
            for (size_t i = 0; i < lanes_per_job; ++i) lanes.release(job.first_lane + i);
            if (next < job_count) {
                start(job = {next++, job.first_lane, 0});
            } else {
                job = running.back();
                running.pop_back();
            }
        }
    }
}

}  // namespace cavity

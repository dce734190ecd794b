#include "cavity/parity/chains.h"

#include "cavity/cuda/gpu.h"
#include "cavity/parity/gpu/gpu_chains.h"

namespace cavity::parity {

namespace {

class LaneEnds final : public ChainEnds {
  public:
    LaneEnds(Lanes& lanes, size_t first_lane) : lanes_(lanes), first_lane_(first_lane) {}

    Support decision(uint32_t chain) override { return lanes_.decision(first_lane_ + chain); }
    void read_beliefs(uint32_t chain, std::span<float> llrs) override {
        lanes_.read_beliefs(first_lane_ + chain, llrs);
    }
    void read_trends(uint32_t chain, std::span<float> llrs) override {
        lanes_.read_trends(first_lane_ + chain, llrs);
    }

  private:
    Lanes& lanes_;
    size_t first_lane_;
};

/// Gives a job's chains adjacent lanes. They go to the next job as soon as it ends, so that no lane waits for
/// a slow neighbour.
class LaneRunner final : public ChainRunner {
  public:
    LaneRunner(const TannerGraph& graph, std::span<const float> priors, const SweepRule& rule)
        : lanes_(graph, priors, rule) {}

    void run(const ChainPlan& plan, std::span<const ChainJob> jobs, const ChainListener& listener) override {
        if (jobs.empty()) return;
        lanes_.arrange(plan.chains, jobs.size() * plan.chains);
        legs_.resize(lanes_.count());
        running_.clear();
        size_t next = 0;
        for (; next < std::min(jobs.size(), lanes_.count() / plan.chains); ++next)
            running_.push_back(start(plan, jobs, next, next * plan.chains));
        while (!running_.empty()) {
            listener.poll();
            lanes_.sweep();
            for (size_t slot = running_.size(); slot-- > 0;) {
                RunningJob& job = running_[slot];
                if (!advance(plan, job, listener)) continue;
                LaneEnds ends(lanes_, job.first_lane);
                listener.finish(job.index, job.sweeps, ends);
                for (uint32_t chain = 0; chain < plan.chains; ++chain) lanes_.release(job.first_lane + chain);
                if (next < jobs.size()) {
                    job = start(plan, jobs, next++, job.first_lane);
                } else {
                    job = running_.back();
                    running_.pop_back();
                }
            }
        }
    }

  private:
    struct RunningJob {
        size_t index, first_lane;
        uint32_t wanted;  ///< The solutions that it still seeks.
        uint32_t sweeps = 0;
    };
    struct Leg {
        uint32_t number, sweeps;
    };

    RunningJob start(const ChainPlan& plan, std::span<const ChainJob> jobs, size_t index, size_t first_lane) {
        for (uint32_t chain = 0; chain < plan.chains; ++chain) {
            lanes_.load(first_lane + chain, jobs[index].syndrome, jobs[index].changes);
            lanes_.restart(first_lane + chain, plan.strengths_of(chain, 0));
            legs_[first_lane + chain] = {};
        }
        return {index, first_lane, jobs[index].solutions};
    }

    /// Takes note of a sweep, and returns whether it was the job's last.
    bool advance(const ChainPlan& plan, RunningJob& job, const ChainListener& listener) {
        ++job.sweeps;
        for (uint32_t chain = 0; chain < plan.chains; ++chain) {
            const size_t lane = job.first_lane + chain;
            const bool solved = job.wanted > 0 && lanes_.solved(lane);
            if (solved && listener.hear(job.index, lanes_.decision(lane)) && --job.wanted == 0) return true;
            Leg& leg = legs_[lane];
            if (!solved && ++leg.sweeps < plan.leg_sweeps) continue;
            leg = {leg.number + 1, 0};
            lanes_.restart(lane, plan.strengths_of(chain, leg.number));
        }
        return job.sweeps == plan.sweeps;
    }

    Lanes lanes_;
    std::vector<Leg> legs_;
    std::vector<RunningJob> running_;
};

}  // namespace

std::unique_ptr<ChainRunner> make_chain_runner(Device device, const TannerGraph& graph,
                                               std::span<const float> priors, const SweepRule& rule) {
    cuda::require_device(device);
    if constexpr (cuda::kHasCuda) {
        if (device == Device::cuda) return make_gpu_chain_runner(graph, priors, rule);
    }
    return std::make_unique<LaneRunner>(graph, priors, rule);
}

}  // namespace cavity::parity

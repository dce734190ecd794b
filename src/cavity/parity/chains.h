#pragma once

// What a syndrome decoder asks of the sweeps, stated as data so that a processor or a GPU can carry it out.
//
// A *job* is a syndrome with its priors. It runs as several *chains* side by side, each in a lane. A chain is
// a series of *legs*: a leg draws new memory strengths and forgets the messages, but keeps the beliefs. A leg
// ends when its decision meets the syndrome, or after a fixed number of sweeps.
//
// The sweeps do not depend on what becomes of a solution. So a GPU may run far ahead of the listener, which
// still hears what it would have heard from a processor.

#include <memory>

#include "cavity/base/device.h"
#include "cavity/base/function_ref.h"
#include "cavity/parity/lanes.h"

namespace cavity::parity {

/// The jobs whose last beliefs the listener may read.
enum class KeptBeliefs : unsigned char { none, of_unfinished_jobs, of_all_jobs };

struct ChainPlan {
    uint32_t chains = 1;  ///< In each job. `of_all_jobs` needs this to be one.
    uint32_t sweeps;      ///< The most that a chain runs.
    uint32_t leg_sweeps = UINT32_MAX;
    /// The range of the memory strengths, and the key from which each leg derives its own.
    MemoryStrengths strengths;
    KeptBeliefs kept = KeptBeliefs::none;

    /// Legs count from zero.
    constexpr MemoryStrengths strengths_of(uint32_t chain, uint32_t leg) const {
        return {strengths.low, strengths.high, scramble(strengths.key + chain) + leg + 1};
    }
};

struct ChainJob {
    std::span<const uint32_t> syndrome;
    std::span<const PriorChange> changes;
    /// The job is finished when so many have counted. With zero it seeks none, and runs all its sweeps.
    uint32_t solutions;
};

/// Where a job's chains stood after their last sweep.
class ChainEnds {
  public:
    /// The variables whose belief is negative, in ascending order.
    virtual Support decision(uint32_t chain) = 0;
    virtual void read_beliefs(uint32_t chain, std::span<float> llrs) = 0;
    /// Needs a rule with `trend_decay`.
    virtual void read_trends(uint32_t chain, std::span<float> llrs) = 0;

  protected:
    ~ChainEnds() = default;
};

struct ChainListener {
    /// Hears a job's solutions by sweep and then by chain, and says whether each counts. The variables
    /// ascend, so that ties further on fall alike on every device.
    FunctionRef<bool(size_t job, std::span<const uint32_t> solution)> hear;
    /// Is called once for each job, after its last solution.
    FunctionRef<void(size_t job, uint32_t sweeps, ChainEnds& ends)> finish;
    /// Is called often, and cancels by throwing.
    FunctionRef<void()> poll;
};

/// One thread's means of running chains on one graph. A runner that has thrown is spent.
class ChainRunner {
  public:
    virtual ~ChainRunner() = default;
    virtual void run(const ChainPlan& plan, std::span<const ChainJob> jobs,
                     const ChainListener& listener) = 0;
};

/// `graph` and `priors` must outlive the runner.
std::unique_ptr<ChainRunner> make_chain_runner(Device device, const TannerGraph& graph,
                                               std::span<const float> priors, const SweepRule& rule);

}  // namespace cavity::parity

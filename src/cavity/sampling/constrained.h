#pragma once

#include "cavity/sampling/learnt_proposal.h"
#include "cavity/sampling/populations.h"

namespace cavity::sampling {

/// Importance sampling for models on whose hard zeros the draws from mini-buckets die. The model must outlive
/// it. It uses one thread.
///
/// A `LearntProposal` can settle on a light part of the model, and its own weights then look even. Whether it
/// does depends on the order of its choices. So proposals in several orders run a race, in which those that
/// find the least weight drop out, and the last two check each other.
class ConstrainedSampler {
  public:
    /// Runs the first heat. Throws `LimitError` if the limits are too tight for that, and
    /// `ImpossibleEvidence` if the zeros leave no assignment.
    ConstrainedSampler(const SampledModel& model, Budget& budget);
    ConstrainedSampler(const ConstrainedSampler&) = delete;
    ConstrainedSampler& operator=(const ConstrainedSampler&) = delete;

    /// Runs the other heats, until the budget is spent or the estimates are precise enough.
    void finish(Budget& budget);
    /// The estimates of the sounder of the two leaders, from the last heat. There are none where no draw had
    /// positive weight.
    Answer answer() const;

  private:
    struct Runner {
        LearntProposal proposal;
        std::unique_ptr<Populations> populations;
    };

    std::vector<VariableId> order_by_dead_ends(Budget& budget);
    /// Replaces the runner's populations.
    void run(Runner& runner, double exploration, Budget& budget);
    void run_heat(size_t runners, double exploration, Budget& budget);
    Answer answer_of(const Runner& runner) const;

    const SampledModel& model_;
    tables::ScaledTables tables_;
    LearntProposal::Structure structure_;
    ZeroPropagation zeros_;
    Examples examples_;
    std::vector<Runner> runners_;  ///< The leader is first.
    uint64_t next_stream_;
    double early_log_z_;  ///< What half of the runners had found after the first heat.
};

}  // namespace cavity::sampling

#pragma once

#include "cavity/syndrome/decoder.h"
#include "cavity/syndrome/stream_options.h"
#include "cavity/syndrome/windows/window_plan.h"

namespace cavity::syndrome {

/// ln((1 - p) / p), or 0 for a mechanism that is certain.
inline double signed_weight(double prior) {
    return prior == 1 || prior == 0.5 ? 0 : std::log1p(-prior) - std::log(prior);
}

/// What a `SyndromeDecoder` has compiled, for whole shots and for streams. All threads share it.
class DecoderEngine {
  public:
    /// A model for whole shots, unrolled.
    struct Whole {
        Whole(FoldedModel unrolled, const SyndromeOptions& options);

        FoldedModel model;
        std::vector<double> weights;  ///< The `signed_weight` of each column.
        PlanPool plans;
        std::shared_ptr<const WindowPlan> windows;  ///< Null unless the model is long.
        Lazy<double> headroom;                      ///< See `measure_headroom`.

        /// The same ranges as `windows`, for finding gaps.
        const WindowPlan& closed_windows(const SyndromeOptions& options) const;
        /// Compiles what a batch starts with, and returns the number of edges that a thread sweeps at once.
        size_t edge_count(bool for_own_priors) const;

      private:
        Lazy<WindowPlan> closed_windows_;
    };

    DecoderEngine(FoldedModel folded, const SyndromeOptions& chosen);

    const Whole& whole() const;
    std::shared_ptr<const WindowPlan> stream_plan(const StreamOptions& stream) const;

    const FoldedModel model;
    const SyndromeOptions options;

  private:
    using StreamPlans = std::vector<std::pair<StreamOptions, std::shared_ptr<const WindowPlan>>>;

    Lazy<Whole> whole_;
    mutable Guarded<StreamPlans> stream_plans_;  ///< The most recent.
};

}  // namespace cavity::syndrome

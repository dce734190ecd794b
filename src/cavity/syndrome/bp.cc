#include "cavity/syndrome/bp.h"

#include <algorithm>
#include <cmath>

#include "cavity/parity/lane_scheduler.h"
#include "cavity/syndrome/lsd.h"
#include "cavity/syndrome/osd.h"

namespace cavity {

namespace {

constexpr uint32_t kDefaultBpSweeps = 30;
constexpr double kDefaultScaling = 0.625;
/// Where BP fails it oscillates, and its last beliefs rank the columns worse than their recent average does.
constexpr float kTrendDecay = 0.9F;

/// Without cycles, messages are exact and must not be capped. With them they grow without end, and need only
/// be able to overturn any prior.
float largest_message(const TannerGraph& graph, std::span<const float> weights, CheckRule rule) {
    if (graph.sweeps_to_exactness()) return 1e6;
    float largest = rule == CheckRule::sum_product ? 80 : 1000;
    for (const float weight : weights) {
        if (std::isfinite(weight)) largest = std::max(largest, 3 * std::abs(weight));
    }
    return largest;
}

SweepRule bp_rule(const TannerGraph& graph, std::span<const float> weights, const SyndromeOptions& options) {
    const CheckRule rule =
        options.rule.value_or(options.scaling ? CheckRule::min_sum : CheckRule::sum_product);
    return {.check_rule = rule,
            .schedule = options.schedule.value_or(SweepSchedule::layered),
            .max_message = largest_message(graph, weights, rule),
            .scaling = static_cast<float>(options.scaling.value_or(kDefaultScaling)),
            .trend_decay = options.method == SyndromeMethod::bp ? 0 : kTrendDecay};
}

class BpSolver final : public Solver {
  public:
    BpSolver(const TannerGraph& graph, std::span<const float> weights, const SyndromeOptions& options)
        : options_(options),
          sweeps_to_exactness_(graph.sweeps_to_exactness()),
          lanes_(graph, weights, bp_rule(graph, weights, options)),
          weights_(weights),
          trends_(weights.size()),
          osd_(graph, options.osd_order.value_or(0),
               options.osd_search.value_or(OsdSearch::combination_sweep)),
          lsd_(graph) {}

    void solve(std::span<Shot* const> shots, Poll poll) override {
        const auto start = [&](const RunningJob& job) {
            lanes_.load(job.first_lane, shots[job.index]->syndrome, shots[job.index]->changes);
        };
        const auto finished = [&](const RunningJob& job) {
            if (!may_stop(*shots[job.index], job)) return false;
            finish(*shots[job.index], job, poll);
            return true;
        };
        run_in_lanes(lanes_, shots.size(), 1, start, finished, poll);
    }

  private:
    bool may_stop(const Shot& shot, const RunningJob& job) const {
        if (sweeps_to_exactness_ && !shot.posteriors.empty()) {
            return job.sweeps >= *sweeps_to_exactness_ || job.sweeps == options_.max_iter;
        }
        return lanes_.solved(job.first_lane) || job.sweeps == options_.max_iter.value_or(kDefaultBpSweeps);
    }

    void finish(Shot& shot, const RunningJob& job, Poll poll) {
        shot.iterations += job.sweeps;
        shot.valid = lanes_.solved(job.first_lane);
        lanes_.read_beliefs(job.first_lane, shot.posteriors);
        if (!shot.valid && options_.method != SyndromeMethod::bp) {
            poll();
            lanes_.read_trends(job.first_lane, trends_);
            if (options_.method == SyndromeMethod::bp_osd) osd_.solve(shot, trends_, weights_.of(shot), poll);
            if (options_.method == SyndromeMethod::bp_lsd) lsd_.solve(shot, trends_, weights_.of(shot), poll);
            if (shot.valid) return;
        }
        shot.correction = lanes_.decision(job.first_lane);
    }

    SyndromeOptions options_;
    std::optional<size_t> sweeps_to_exactness_;
    Lanes lanes_;
    ShotWeights weights_;
    std::vector<float> trends_;
    OrderedStatistics osd_;
    LocalisedStatistics lsd_;
};

}  // namespace

std::unique_ptr<Solver> make_bp_solver(const TannerGraph& graph, std::span<const float> weights,
                                       const SyndromeOptions& options) {
    return std::make_unique<BpSolver>(graph, weights, options);
}

}  // namespace cavity

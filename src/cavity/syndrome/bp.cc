#include "cavity/syndrome/bp.h"

#include <algorithm>
#include <cmath>

#include "cavity/parity/chains.h"
#include "cavity/syndrome/lsd.h"
#include "cavity/syndrome/osd.h"

namespace cavity::syndrome {

namespace {

constexpr uint32_t kDefaultBpSweeps = 30;
constexpr double kDefaultScaling = 0.625;
/// Where BP fails it oscillates, and its last beliefs rank the columns worse than their recent average does.
constexpr float kTrendDecay = 0.9F;

/// Without cycles, messages are exact and must not be capped. With them they grow without end, and need only
/// be able to overturn any prior.
float largest_message(const parity::TannerGraph& graph, std::span<const float> weights, CheckRule rule) {
    if (graph.sweeps_to_exactness()) return 1e6;
    float largest = rule == CheckRule::sum_product ? 80 : 1000;
    for (const float weight : weights) {
        if (std::isfinite(weight)) largest = std::max(largest, 3 * std::abs(weight));
    }
    return largest;
}

parity::SweepRule bp_rule(const parity::TannerGraph& graph, std::span<const float> weights,
                          const SyndromeOptions& options) {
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
    BpSolver(const parity::TannerGraph& graph, std::span<const float> weights, const SyndromeOptions& options)
        : graph_(graph),
          options_(options),
          sweeps_to_exactness_(graph.sweeps_to_exactness()),
          runner_(
              parity::make_chain_runner(options.device, graph, weights, bp_rule(graph, weights, options))),
          weights_(weights),
          trends_(weights.size()),
          osd_(graph, options.osd_order.value_or(0),
               options.osd_search.value_or(OsdSearch::combination_sweep)),
          lsd_(graph) {}

    void solve(std::span<Shot* const> shots, Poll poll) override {
        if (shots.empty()) return;
        const bool is_soft = !shots.front()->posteriors.empty();
        const bool runs_to_exactness = is_soft && sweeps_to_exactness_;
        parity::ChainPlan plan{
            .sweeps = options_.max_iter.value_or(kDefaultBpSweeps),
            .kept = is_soft ? parity::KeptBeliefs::of_all_jobs : parity::KeptBeliefs::of_unfinished_jobs};
        if (runs_to_exactness)
            plan.sweeps = std::min<size_t>(*sweeps_to_exactness_, options_.max_iter.value_or(UINT32_MAX));
        jobs_.clear();
        for (Shot* shot : shots) {
            shot->valid = false;
            jobs_.push_back({shot->syndrome, shot->changes, runs_to_exactness ? 0U : 1U});
        }
        const auto hear = [&](size_t job, std::span<const uint32_t> solution) {
            shots[job]->correction.assign(solution.begin(), solution.end());
            return shots[job]->valid = true;
        };
        const auto finish = [&](size_t job, uint32_t sweeps, parity::ChainEnds& ends) {
            Shot& shot = *shots[job];
            shot.iterations += sweeps;
            if (is_soft) ends.read_beliefs(0, shot.posteriors);
            if (runs_to_exactness) {
                shot.correction = ends.decision(0);
                shot.valid = graph_.matrix().times(shot.correction) == shot.syndrome;
            }
            if (!shot.valid) finish_unsolved(shot, ends, poll);
        };
        runner_->run(plan, jobs_, {hear, finish, poll});
    }

  private:
    void finish_unsolved(Shot& shot, parity::ChainEnds& ends, Poll poll) {
        if (options_.method != SyndromeMethod::bp) {
            poll();
            ends.read_trends(0, trends_);
            if (options_.method == SyndromeMethod::bp_osd) osd_.solve(shot, trends_, weights_.of(shot), poll);
            if (options_.method == SyndromeMethod::bp_lsd) lsd_.solve(shot, trends_, weights_.of(shot), poll);
        }
        if (!shot.valid) shot.correction = ends.decision(0);
    }

    const parity::TannerGraph& graph_;
    SyndromeOptions options_;
    std::optional<size_t> sweeps_to_exactness_;
    std::unique_ptr<parity::ChainRunner> runner_;
    std::vector<parity::ChainJob> jobs_;
    ShotWeights weights_;
    std::vector<float> trends_;
    OrderedStatistics osd_;
    LocalisedStatistics lsd_;
};

}  // namespace

std::unique_ptr<Solver> make_bp_solver(const parity::TannerGraph& graph, std::span<const float> weights,
                                       const SyndromeOptions& options) {
    return std::make_unique<BpSolver>(graph, weights, options);
}

}  // namespace cavity::syndrome

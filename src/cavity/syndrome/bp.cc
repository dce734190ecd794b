#include "cavity/syndrome/bp.h"

#include <algorithm>
#include <cmath>

#include "cavity/parity/chains.h"
#include "cavity/syndrome/erasures.h"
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
          lsd_(graph),
          spare_erasures_(graph) {}

    void solve(std::span<Shot* const> shots, Poll poll) override {
        retries_.clear();
        retried_.clear();
        run(shots, /*may_retry=*/true, poll);
        std::vector<Shot*> pointers;
        pointers.reserve(retries_.size());
        for (Shot& retry : retries_) pointers.push_back(&retry);
        run(pointers, /*may_retry=*/false, poll);
        for (size_t i = 0; i < retries_.size(); ++i) {
            retried_[i]->correction.swap(retries_[i].correction);
            retried_[i]->valid = retries_[i].valid;
            retried_[i]->iterations += retries_[i].iterations;
        }
    }

  private:
    void run(std::span<Shot* const> shots, bool may_retry, Poll poll) {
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
            if (!shot.valid && !(may_retry && plan_retry(shot))) finish_unsolved(shot, ends, poll);
        };
        runner_->run(plan, jobs_, {hear, finish, poll});
    }

    /// Before a shot goes to elimination, BP runs once more if erasures have blinded it.
    bool plan_retry(Shot& shot) {
        if (options_.method == SyndromeMethod::bp) return false;
        std::vector<parity::PriorChange> changes = shot.changes;
        if (!spare_erasures_.forbid(weights_.of(shot), changes)) return false;
        retries_.push_back({shot.syndrome, std::move(changes)});
        retried_.push_back(&shot);
        return true;
    }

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
    SpareErasures spare_erasures_;
    std::vector<Shot> retries_;
    std::vector<Shot*> retried_;
};

}  // namespace

std::unique_ptr<Solver> make_bp_solver(const parity::TannerGraph& graph, std::span<const float> weights,
                                       const SyndromeOptions& options) {
    return std::make_unique<BpSolver>(graph, weights, options);
}

}  // namespace cavity::syndrome

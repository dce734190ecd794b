#include "cavity/syndrome/relay.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "cavity/parity/lane_scheduler.h"
#include "cavity/syndrome/lsd.h"
#include "cavity/syndrome/relay_units.h"

namespace cavity {

namespace {

struct RelayStage {
    uint32_t chains;
    uint32_t sweeps;  ///< In each chain.
};

/// The first stage is the first leg. Many chains find solutions sooner, and long ones find better solutions.
constexpr std::array<RelayStage, 3> kRelayStages = {{{1, 24}, {4, 100}, {16, 600}}};
constexpr uint32_t kLegSweeps = 10;
constexpr uint32_t kDefaultSolutions = 8;
/// A stronger memory makes the first leg converge more often, but on worse solutions.
constexpr double kDefaultGammaFirst = 0.05;
/// Negative strengths shake BP out of ties; below -0.3 they keep it from settling.
constexpr double kDefaultGammaMin = -0.24;
constexpr double kDefaultGammaMax = 0.8;

class RelaySolver final : public Solver {
  public:
    RelaySolver(const SearchGraph& graph, std::span<const float> weights, const SyndromeOptions& options)
        : graph_(graph),
          shared_weights_(weights),
          options_(options),
          units_(graph.tanner, weights),
          weights_(weights),
          polisher_(graph),
          lsd_(graph.tanner) {}

    void solve(std::span<Shot* const> shots, Poll poll) override {
        for (const LlrType type : {LlrType::int8, LlrType::float32}) {
            searches_.clear();
            for (Shot* shot : shots) {
                if (units_.type_for(shot->changes) != type) continue;
                shot->correction.clear();
                shot->valid = shot->syndrome.empty();
                if (!shot->valid) searches_.push_back({shot, options_.solutions.value_or(kDefaultSolutions)});
            }
            for (size_t stage = 0; stage < kRelayStages.size() && !searches_.empty(); ++stage) {
                run_stage(lanes_of(type), stage, poll);
                std::erase_if(searches_, [](const Search& search) { return search.wanted == 0; });
                // Those that lack most take longest. Started last, they would leave the other lanes idle.
                std::ranges::sort(searches_, std::greater(), &Search::wanted);
            }
        }
    }

  private:
    struct Search {
        Shot* shot;
        uint32_t wanted;  ///< Solutions still to collect.
    };
    struct Chain {
        uint64_t key;  ///< Names the chain and its leg.
        uint32_t leg_end;
    };

    Lanes& lanes_of(LlrType type) {
        std::optional<Lanes>& lanes = lanes_[static_cast<size_t>(type)];
        if (lanes) return *lanes;
        SweepRule rule = units_.rule(type);
        rule.schedule = options_.schedule.value_or(SweepSchedule::layered);
        rule.scaling = options_.scaling.value_or(1);
        return lanes.emplace(graph_.tanner, shared_weights_, rule);
    }

    void run_stage(Lanes& lanes, size_t stage, Poll poll) {
        const uint32_t chain_count = kRelayStages[stage].chains;
        const bool is_last = stage + 1 == kRelayStages.size();
        const uint32_t budget = std::min(kRelayStages[stage].sweeps, options_.max_iter.value_or(UINT32_MAX));
        const uint32_t sweeps = is_last ? options_.max_iter.value_or(budget) : budget;

        const auto start = [&](const RunningJob& job) {
            const Shot& shot = *searches_[job.index].shot;
            for (uint32_t chain = 0; chain < chain_count; ++chain) {
                const size_t lane = job.first_lane + chain;
                lanes.load(lane, shot.syndrome, shot.changes);
                chains_[lane].key = scramble(scramble(options_.seed) + stage * kMaxBlockLanes + chain);
                stage == 0 ? start_first_leg(lanes, lane) : start_leg(lanes, lane, 0);
            }
        };
        const auto finished = [&](const RunningJob& job) {
            Search& search = searches_[job.index];
            search.shot->iterations += chain_count;
            for (size_t lane = job.first_lane; lane < job.first_lane + chain_count; ++lane) {
                if (lanes.solved(lane)) collect(search, lanes.decision(lane), stage == 0);
                if (search.wanted == 0) return true;
                if (lanes.solved(lane) || job.sweeps == chains_[lane].leg_end)
                    start_leg(lanes, lane, job.sweeps);
            }
            if (job.sweeps < sweeps) return false;
            if (!is_last) return true;
            if (!search.shot->valid) search.shot->correction = lanes.decision(job.first_lane);
            if (options_.method == SyndromeMethod::automatic) {
                repair_chains(search, lanes, job.first_lane, chain_count, poll);
            }
            return true;
        };
        run_in_lanes(lanes, searches_.size(), chain_count, start, finished, poll);
    }

    void start_first_leg(Lanes& lanes, size_t lane) {
        const auto gamma = static_cast<float>(options_.gamma_first.value_or(kDefaultGammaFirst));
        lanes.restart(lane, {gamma, gamma});
        chains_[lane].leg_end = kRelayStages[0].sweeps;
    }

    void start_leg(Lanes& lanes, size_t lane, uint32_t sweeps) {
        lanes.restart(
            lane, {static_cast<float>(options_.gamma_min.value_or(kDefaultGammaMin)),
                   static_cast<float>(options_.gamma_max.value_or(kDefaultGammaMax)), ++chains_[lane].key});
        chains_[lane].leg_end = sweeps + kLegSweeps;
    }

    void collect(Search& search, const Support& solution, bool from_first_leg) {
        Shot& shot = *search.shot;
        const std::span<const float> weights = weights_.of(shot);
        if (std::isinf(weight_of(solution, weights))) return;
        search.wanted = from_first_leg || search.wanted == 0 ? 0 : search.wanted - 1;
        if (std::exchange(shot.valid, true)) {
            candidate_ = solution;
            polisher_.polish(candidate_, weights, shot.correction);
            polisher_.combine(shot.correction, candidate_, weights);
        } else {
            shot.correction = solution;
            if (!from_first_leg) polisher_.polish(shot.correction, weights);
        }
    }

    /// Repairs each chain's last guess where it misses the syndrome, by flipping its least certain variables.
    /// On a large graph no chain is right everywhere at once, but each place is right in some chain.
    void repair_chains(Search& search, Lanes& lanes, size_t first_lane, size_t chain_count, Poll poll) {
        Shot& shot = *search.shot;
        beliefs_.resize(shared_weights_.size());
        for (size_t lane = first_lane; lane < first_lane + chain_count; ++lane) {
            const std::span<const float> weights = weights_.of(shot);
            Support guess = lanes.decision(lane);
            std::erase_if(guess, [&](uint32_t v) { return std::isinf(weights[v]); });
            Shot repair{graph_.tanner.matrix().times(guess)};
            repair.syndrome.insert(repair.syndrome.end(), shot.syndrome.begin(), shot.syndrome.end());
            cancel_pairs(repair.syndrome);
            lanes.read_beliefs(lane, beliefs_);
            for (float& belief : beliefs_) belief = std::abs(belief);
            lsd_.solve(repair, beliefs_, weights, poll);
            if (!repair.valid) return;
            guess.insert(guess.end(), repair.correction.begin(), repair.correction.end());
            cancel_pairs(guess);
            collect(search, guess, false);
        }
    }

    const SearchGraph& graph_;
    std::span<const float> shared_weights_;
    SyndromeOptions options_;
    RelayUnits units_;
    ShotWeights weights_;
    Polisher polisher_;
    LocalisedStatistics lsd_;
    std::array<std::optional<Lanes>, 2> lanes_;
    std::array<Chain, kMaxBlockLanes> chains_{};
    std::vector<Search> searches_;
    Support candidate_;
    std::vector<float> beliefs_;
};

}  // namespace

std::unique_ptr<Solver> make_relay_solver(const SearchGraph& graph, std::span<const float> weights,
                                          const SyndromeOptions& options) {
    return std::make_unique<RelaySolver>(graph, weights, options);
}

}  // namespace cavity

#include "cavity/syndrome/relay.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "cavity/parity/chains.h"
#include "cavity/syndrome/bp.h"
#include "cavity/syndrome/lsd.h"
#include "cavity/syndrome/relay_runners.h"
#include "cavity/syndrome/standings.h"

namespace cavity::syndrome {

namespace {

struct RelayStage {
    uint32_t chains;
    uint32_t sweeps;  ///< In each chain.
};

/// The first stage is the first leg. Many chains find solutions sooner, and long ones find better solutions.
constexpr std::array<RelayStage, 3> kRelayStages = {{{1, 24}, {4, 100}, {16, 600}}};
constexpr size_t kLastStage = kRelayStages.size() - 1;
constexpr uint32_t kSumProductSweeps = 60;
/// The relay frees sum-product from local traps. A shot in which that leaves more checks unmet than both of
/// these allow is *lost*: its noise is past the threshold everywhere, and it goes straight to elimination.
constexpr size_t kMostRescuedChecks = 64;
constexpr size_t kChecksPerRescuedOne = 20;
constexpr double kDepthPerEffort = 3;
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
          runners_(graph.tanner, weights, options),
          weights_(weights),
          referee_(graph),
          lsd_(graph.tanner),
          tries_sum_product_(options.method == SyndromeMethod::automatic && graph.has_few_four_cycles()) {
        for (size_t v = 0; v < weights.size() && options.method == SyndromeMethod::automatic; ++v) {
            if ((graph.classes[v] & kOpenEnd) != 0)
                first_open_check_ = std::min(first_open_check_, graph.tanner.matrix().column(v)[0]);
        }
    }

    void solve(std::span<Shot* const> shots, Poll poll) override {
        for (Shot* shot : shots) weights_.absorb_doubts(*shot);
        for (const LlrType type : {LlrType::int8, LlrType::float32}) {
            searches_.clear();
            for (Shot* shot : shots) {
                if (runners_.type_for(shot->changes) != type) continue;
                shot->correction.clear();
                shot->lead = INFINITY;
                shot->valid = shot->syndrome.empty();
                if (!shot->valid)
                    searches_.push_back(
                        {shot, shot->is_challenge ? 1 : options_.solutions.value_or(kDefaultSolutions)});
            }
            for (size_t stage = 0; stage <= kLastStage && !searches_.empty(); ++stage) {
                if (stage == kLastStage) deepen_searches();
                run_stage(runners_.of(type), stage, poll);
                if (stage == 0 && tries_sum_product_) run_sum_product(poll);
                std::erase_if(searches_, [&](const Search& search) {
                    return search.wanted == 0 || (search.shot->is_challenge && stage + 1 == kLastStage);
                });
                // Those that lack most take longest. Started last, they would leave the other lanes idle.
                std::ranges::sort(searches_, std::greater(), &Search::wanted);
            }
        }
    }

  private:
    struct Search {
        Shot* shot;
        uint32_t wanted;  ///< Solutions still to collect.
        Standings standings;
    };

    /// The few shots that reach the last stage make most of the errors, so effort goes to them.
    void deepen_searches() {
        if (options_.method != SyndromeMethod::automatic || options_.solutions) return;
        const double factor = 1 + kDepthPerEffort * options_.effort.value_or(1);
        for (Search& search : searches_) search.wanted = static_cast<uint32_t>(search.wanted * factor);
    }

    /// Without short cycles, sum-product is nearly optimal, and decodes far more noise than min-sum does.
    void run_sum_product(Poll poll) {
        unsolved_.clear();
        for (const Search& search : searches_) {
            if (search.wanted > 0 && !search.shot->is_challenge) unsolved_.push_back(search.shot);
        }
        solve_by_bp(sum_product_, SyndromeMethod::bp, poll);
        std::erase_if(unsolved_, [&](const Shot* shot) { return shot->valid || !is_lost(*shot); });
        solve_by_bp(eliminator_, SyndromeMethod::bp_lsd, poll);
        for (Search& search : searches_) {
            if (search.shot->valid) search.wanted = 0;
        }
    }

    void solve_by_bp(std::unique_ptr<Solver>& solver, SyndromeMethod method, Poll poll) {
        if (unsolved_.empty()) return;
        if (!solver) {
            const uint32_t sweeps =
                std::min(kSumProductSweeps, options_.max_iter.value_or(kSumProductSweeps));
            solver = make_bp_solver(graph_.tanner, shared_weights_,
                                    {.method = method, .max_iter = sweeps, .device = options_.device});
        }
        solver->solve(unsolved_, poll);
    }

    bool is_lost(const Shot& shot) const {
        const size_t unmet = unmet_checks(shot, shot.correction).size();
        return unmet > std::max(kMostRescuedChecks, graph_.tanner.check_count() / kChecksPerRescuedOne);
    }

    Support unmet_checks(const Shot& shot, const Support& guess) const {
        Support unmet = graph_.tanner.matrix().times(guess);
        unmet.insert(unmet.end(), shot.syndrome.begin(), shot.syndrome.end());
        parity::cancel_pairs(unmet);
        return unmet;
    }

    parity::ChainPlan plan_of(size_t stage) const {
        const auto [chains, sweeps] = kRelayStages[stage];
        parity::ChainPlan plan{.chains = chains,
                               .sweeps = std::min(sweeps, options_.max_iter.value_or(sweeps))};
        if (stage == 0) {
            plan.strengths.low = plan.strengths.high = options_.gamma_first.value_or(kDefaultGammaFirst);
            if (first_open_check_ != UINT32_MAX) plan.kept = parity::KeptBeliefs::of_unfinished_jobs;
            return plan;
        }
        plan.leg_sweeps = kLegSweeps;
        plan.strengths = strengths_of_legs(options_, stage);
        if (stage == kLastStage) {
            plan.sweeps = options_.max_iter.value_or(sweeps);
            plan.kept = parity::KeptBeliefs::of_unfinished_jobs;
        }
        return plan;
    }

    void run_stage(parity::ChainRunner& runner, size_t stage, Poll poll) {
        const parity::ChainPlan plan = plan_of(stage);
        jobs_.clear();
        for (const auto& [shot, wanted, standings] : searches_)
            jobs_.push_back({shot->syndrome, shot->changes, stage == 0 ? 1 : wanted});
        const auto hear = [&](size_t job, std::span<const uint32_t> solution) {
            return collect(searches_[job], solution, stage == 0);
        };
        const auto finish = [&](size_t job, uint32_t sweeps, parity::ChainEnds& ends) {
            Search& search = searches_[job];
            search.shot->iterations += plan.chains * sweeps;
            if (search.wanted == 0 || plan.kept == parity::KeptBeliefs::none) return;
            if (stage == 0) return repair_open_end(search, ends.decision(0), poll);
            if (!search.shot->valid) search.shot->correction = ends.decision(0);
            if (options_.method == SyndromeMethod::automatic) repair_chains(search, ends, plan.chains, poll);
        };
        runner.run(plan, jobs_, {hear, finish, poll});
    }

    /// Returns false for a solution that holds a forbidden variable.
    bool collect(Search& search, std::span<const uint32_t> solution, bool from_first_leg) {
        Shot& shot = *search.shot;
        const std::span<const float> weights = weights_.of(shot);
        if (std::isinf(weight_of(solution, weights))) return false;
        search.wanted = from_first_leg || search.wanted == 0 ? 0 : search.wanted - 1;
        shot.valid = true;
        if (from_first_leg) {
            shot.correction.assign(solution.begin(), solution.end());
        } else {
            referee_.enter(search.standings, solution, weights);
            shot.correction = search.standings.leader();
            shot.lead = search.standings.lead();
        }
        return true;
    }

    /// A first leg that failed only at a window's open end has settled all that matters, unless its repair
    /// reaches further back.
    void repair_open_end(Search& search, const Support& guess, Poll poll) {
        const Support unmet = unmet_checks(*search.shot, guess);
        if (unmet.empty() || unmet[0] < first_open_check_) return;
        const std::optional<Support> solution =
            repaired(*search.shot, guess, weights_.of(*search.shot), poll);
        if (!solution) return;
        Support flipped;
        std::ranges::set_symmetric_difference(guess, *solution, std::back_inserter(flipped));
        if (std::ranges::all_of(flipped, [&](uint32_t v) { return (graph_.classes[v] & kOpenEnd) != 0; }))
            collect(search, *solution, true);
    }

    /// On a large graph no chain is right everywhere at once, but each place is right in some chain.
    void repair_chains(Search& search, parity::ChainEnds& ends, uint32_t chain_count, Poll poll) {
        beliefs_.resize(shared_weights_.size());
        for (uint32_t chain = 0; chain < chain_count; ++chain) {
            ends.read_beliefs(chain, beliefs_);
            for (float& belief : beliefs_) belief = std::abs(belief);
            const std::optional<Support> solution =
                repaired(*search.shot, ends.decision(chain), beliefs_, poll);
            if (!solution) return;
            collect(search, *solution, false);
        }
    }

    /// Makes a guess meet the syndrome where it misses it, by flipping its least certain variables.
    std::optional<Support> repaired(const Shot& shot, Support guess, std::span<const float> certainties,
                                    Poll poll) {
        const std::span<const float> weights = weights_.of(shot);
        std::erase_if(guess, [&](uint32_t v) { return std::isinf(weights[v]); });
        Shot repair{unmet_checks(shot, guess)};
        lsd_.solve(repair, certainties, weights, poll);
        if (!repair.valid) return std::nullopt;
        guess.insert(guess.end(), repair.correction.begin(), repair.correction.end());
        parity::cancel_pairs(guess);
        return guess;
    }

    const SearchGraph& graph_;
    std::span<const float> shared_weights_;
    SyndromeOptions options_;
    RelayRunners runners_;
    ShotWeights weights_;
    Referee referee_;
    LocalisedStatistics lsd_;
    bool tries_sum_product_;
    uint32_t first_open_check_ = UINT32_MAX;
    std::unique_ptr<Solver> sum_product_, eliminator_;
    std::vector<parity::ChainJob> jobs_;
    std::vector<Search> searches_;
    std::vector<Shot*> unsolved_;
    std::vector<float> beliefs_;
};

}  // namespace

parity::MemoryStrengths strengths_of_legs(const SyndromeOptions& options, uint64_t stage) {
    return {static_cast<float>(options.gamma_min.value_or(kDefaultGammaMin)),
            static_cast<float>(options.gamma_max.value_or(kDefaultGammaMax)),
            parity::scramble(options.seed) + stage * parity::kMaxBlockLanes};
}

std::unique_ptr<Solver> make_relay_solver(const SearchGraph& graph, std::span<const float> weights,
                                          const SyndromeOptions& options) {
    return std::make_unique<RelaySolver>(graph, weights, options);
}

}  // namespace cavity::syndrome

#include "cavity/syndrome/gaps/rival_sampler.h"

#include <algorithm>

#include "cavity/syndrome/gaps/unseen.h"
#include "cavity/syndrome/relay.h"
#include "cavity/syndrome/relay_runners.h"

namespace cavity::syndrome {

namespace {

/// The share by which the leader's variables are made heavier. With much more, BP seldom converges.
constexpr float kSamplingDoubt = 0.2F;
/// For each unit of effort, a contest is due these sweeps at an unseen gap of `kSafeGap`, and e times as many
/// for each `kNatsPerFold` below it, up to a limit.
constexpr double kSweepsWhenSafe = 50;
constexpr double kSafeGap = 9.4;
constexpr double kNatsPerFold = 1.4;
constexpr double kMostSweeps = 3000;
/// A known rival makes a closer one as likely as if the unseen gap were this much above its own.
constexpr double kMarginOfARival = 5;
/// The relay's own stages come before these, and use other strengths.
constexpr uint32_t kFirstSamplingStage = 3;

struct SamplingRound {
    uint32_t chains, sweeps;
};
/// Rounds widen as they get fewer contests, which keeps the lanes full. The last is repeated.
constexpr std::array<SamplingRound, 5> kSamplingRounds = {{{1, 50}, {1, 100}, {4, 100}, {4, 100}, {16, 100}}};

class RivalSampler final : public RivalFinder {
  public:
    RivalSampler(const SearchGraph& graph, std::span<const float> weights, double headroom,
                 const SyndromeOptions& options)
        : graph_(graph),
          headroom_(headroom),
          options_(options),
          weights_(weights),
          runners_(graph.tanner, weights, options),
          pieces_(graph),
          referee_(graph, ClassRule::keep) {}

    void find_rivals(std::span<Contest> contests, Poll poll) override {
        open_.clear();
        for (Contest& contest : contests) open_.push_back({&contest});
        for (uint32_t round = 0;; ++round) {
            const SamplingRound size = kSamplingRounds[std::min<size_t>(round, kSamplingRounds.size() - 1)];
            std::erase_if(open_, [&](const Open& open) {
                return open.contest->sweeps + size.chains * size.sweeps / 2.0 >= sweeps_due(*open.contest);
            });
            if (open_.empty()) return;
            for (Open& open : open_) pose(open);
            const parity::ChainPlan plan{
                .chains = size.chains,
                .sweeps = size.sweeps,
                .leg_sweeps = kLegSweeps,
                .strengths = strengths_of_legs(options_, kFirstSamplingStage + round),
                .kept = parity::KeptBeliefs::of_unfinished_jobs};
            for (const LlrType type : {LlrType::int8, LlrType::float32}) draw(plan, type, poll);
        }
    }

  private:
    struct Open {
        Contest* contest;
        Support syndrome;
        std::vector<parity::PriorChange> changes;  ///< With the doubts.
    };

    double sweeps_due(const Contest& contest) const {
        const double lead = std::min(contest.standings.lead(), contest.decoder_lead);
        const double gap = std::min(unseen_gap(contest, headroom_), lead + kMarginOfARival);
        return options_.effort_for_gaps() *
               std::min(kMostSweeps, kSweepsWhenSafe * std::exp((kSafeGap - gap) / kNatsPerFold));
    }

    void pose(Open& open) {
        const Support& leader = open.contest->standings.leader();
        if (open.contest->sweeps == 0) open.syndrome = graph_.tanner.matrix().times(leader);
        weights_.doubt(leader, kSamplingDoubt, open.changes = open.contest->changes);
    }

    void draw(const parity::ChainPlan& plan, LlrType type, Poll poll) {
        owners_.clear();
        jobs_.clear();
        for (const Open& open : open_) {
            if (runners_.type_for(open.changes) != type) continue;
            owners_.push_back(open.contest);
            // A job that wants more solutions than it has sweeps runs to its end.
            jobs_.push_back({open.syndrome, open.changes, plan.chains * plan.sweeps + 1});
        }
        if (jobs_.empty()) return;
        const auto hear = [&](size_t job, std::span<const uint32_t> solution) {
            ++owners_[job]->draws;
            harvest(*owners_[job], solution);
            return true;
        };
        const auto finish = [&](size_t job, uint32_t sweeps, parity::ChainEnds& ends) {
            owners_[job]->sweeps += plan.chains * sweeps;
            for (uint32_t chain = 0; chain < plan.chains; ++chain)
                harvest(*owners_[job], ends.decision(chain));
        };
        runners_.of(type).run(plan, jobs_, {hear, finish, poll});
    }

    /// Most guesses hold nothing new, and are not worth the referee's polishing.
    void harvest(Contest& contest, std::span<const uint32_t> guess) {
        const std::span<const float> weights = weights_.with(contest.changes);
        if (std::isinf(weight_of(guess, weights))) return;
        pieces_.find(contest.standings.leader(), guess, weights);
        if (pieces_.have_news()) referee_.enter(contest.standings, guess, weights);
    }

    const SearchGraph& graph_;
    double headroom_;
    SyndromeOptions options_;
    ShotWeights weights_;
    RelayRunners runners_;
    Pieces pieces_;
    Referee referee_;
    std::vector<Open> open_;
    std::vector<Contest*> owners_;
    std::vector<parity::ChainJob> jobs_;
};

}  // namespace

std::unique_ptr<RivalFinder> make_rival_sampler(const SearchGraph& graph, std::span<const float> weights,
                                                double headroom, const SyndromeOptions& options) {
    return std::make_unique<RivalSampler>(graph, weights, headroom, options);
}

}  // namespace cavity::syndrome

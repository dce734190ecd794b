#include "cavity/syndrome/challenge.h"

#include <algorithm>
#include <cmath>

#include "cavity/syndrome/short_search.h"
#include "cavity/syndrome/standings.h"

namespace cavity::syndrome {

namespace {

/// A challenge adds up to this share of a variable's weight.
constexpr double kMostDoubt = 0.5;
/// For each unit of effort, a tie is challenged until this many challenges in a row have left the lead as it
/// is.
constexpr double kPatienceOfATie = 8;
/// A rival that is this many nats behind gets the least patience.
constexpr double kSafeLead = 16;
/// A dispute ends after this many times its patience, even if the lead still moves.
constexpr double kMostPatiences = 4;
/// A dispute's challenges are solved in rounds, side by side. Rounds widen as it goes on, between these
/// limits.
constexpr uint32_t kNarrowestRound = 2;
constexpr uint32_t kWidestRound = 32;
/// This many fill a solver's lanes well. More would only take memory.
constexpr size_t kChallengesAtOnce = 4096;

class Challenger final : public Solver {
  public:
    Challenger(std::unique_ptr<Solver> proposer, const SearchGraph& graph, std::span<const float> weights,
               double effort)
        : proposer_(std::move(proposer)),
          effort_(effort),
          weights_(weights),
          short_search_(graph),
          referee_(graph) {}

    void solve(std::span<Shot* const> shots, Poll poll) override {
        proposer_->solve(shots, poll);
        disputes_.clear();
        for (Shot* shot : shots) {
            if (!shot->valid || shot->correction.empty()) continue;
            const std::span<const float> weights = weights_.of(*shot);
            short_search_.improve(*shot, weights);
            if (short_search_.has_worked_long()) poll();
            if (patience_at(shot->lead) == 0) continue;
            disputes_.push_back({shot});
            referee_.enter(disputes_.back().standings, shot->correction, weights);
        }
        uint32_t done = 0;
        for (uint32_t width = kNarrowestRound; !disputes_.empty();
             width = std::clamp(done / 2, kNarrowestRound, kWidestRound)) {
            const size_t step = kChallengesAtOnce / width;
            for (size_t first = 0; first < disputes_.size(); first += step) {
                challenge(std::span(disputes_).subspan(first, std::min(step, disputes_.size() - first)), done,
                          width, poll);
            }
            done += width;
            std::erase_if(disputes_, [&](const Dispute& dispute) {
                const double patience = patience_at(dispute.standings.lead());
                return done >= std::min(dispute.last_news + patience, kMostPatiences * patience);
            });
        }
    }

  private:
    struct Dispute {
        Shot* shot;
        Standings standings;
        uint32_t last_news = 0;  ///< The challenges that had been made when the lead last changed.
    };

    /// Beyond the default effort, even a correction with no known rival is challenged.
    double patience_at(double lead) const {
        if (std::isinf(lead)) return std::max(0.0, effort_ - 1);
        const double closeness = std::max(0.0, 1 - lead / kSafeLead);
        return effort_ * (1 + kPatienceOfATie * closeness * closeness);
    }

    void challenge(std::span<Dispute> disputes, uint32_t done, uint32_t width, Poll poll) {
        challenges_.resize(std::max(challenges_.size(), disputes.size() * width));
        pointers_.clear();
        for (const Dispute& dispute : disputes) {
            for (uint32_t k = 0; k < width; ++k) {
                pointers_.push_back(&challenges_[pointers_.size()]);
                pose(dispute, done + k, *pointers_.back());
            }
        }
        proposer_->solve(pointers_, poll);
        for (size_t i = 0; i < disputes.size(); ++i) {
            poll();
            auto& [shot, standings, last_news] = disputes[i];
            const std::span<const float> weights = weights_.of(*shot);
            for (uint32_t k = 0; k < width; ++k) {
                const Shot& answer = challenges_[i * width + k];
                const double before = standings.lead();
                shot->iterations += answer.iterations;
                if (answer.valid) referee_.enter(standings, answer.correction, weights);
                if (std::abs(standings.lead() - before) > kLeastGain) last_news = done + k + 1;
            }
            shot->correction = standings.leader();
            shot->lead = standings.lead();
        }
    }

    void pose(const Dispute& dispute, uint32_t number, Shot& challenge) {
        challenge.syndrome = dispute.shot->syndrome;
        challenge.changes = dispute.shot->changes;
        challenge.iterations = 0;
        challenge.is_challenge = true;
        challenge.doubts.clear();
        const std::span<const float> weights = weights_.of(*dispute.shot);
        for (const uint32_t v : dispute.standings.leader()) {
            const double uniform =
                static_cast<double>(parity::scramble(parity::scramble(number) + v)) * 0x1p-64;
            challenge.doubts.push_back({v, static_cast<float>(kMostDoubt * uniform * weights[v])});
        }
    }

    std::unique_ptr<Solver> proposer_;
    double effort_;
    ShotWeights weights_;
    ShortSearch short_search_;
    Referee referee_;
    std::vector<Dispute> disputes_;
    std::vector<Shot> challenges_;
    std::vector<Shot*> pointers_;
};

}  // namespace

std::unique_ptr<Solver> make_challenger(std::unique_ptr<Solver> proposer, const SearchGraph& graph,
                                        std::span<const float> weights, double effort) {
    return std::make_unique<Challenger>(std::move(proposer), graph, weights, effort);
}

}  // namespace cavity::syndrome

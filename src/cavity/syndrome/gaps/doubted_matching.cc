#include "cavity/syndrome/gaps/doubted_matching.h"

#include <algorithm>

#include "cavity/matching/matcher.h"

namespace cavity::syndrome {

namespace {

/// The matchings for each shot, and the share by which each makes its edges heavier for the next.
constexpr size_t kDoubtedMatchings = 10;
constexpr float kDoubtPerMatching = 0.2F;

class DoubtedMatching final : public RivalFinder {
  public:
    DoubtedMatching(const SearchGraph& graph, const matching::MatchingGraph& matched,
                    std::span<const float> weights)
        : graph_(graph),
          weights_(weights),
          matcher_(matched, weights),
          pieces_(graph),
          referee_(graph, ClassRule::keep) {}

    void find_rivals(std::span<Contest> contests, Poll poll) override {
        for (Contest& contest : contests) {
            contest.was_matched = true;
            const Support syndrome = graph_.tanner.matrix().times(contest.standings.leader());
            changes_ = contest.changes;
            solution_ = contest.standings.leader();
            for (size_t turn = 0; turn < kDoubtedMatchings; ++turn) {
                weights_.doubt(solution_, kDoubtPerMatching, changes_);
                matcher_.solve(syndrome, changes_, solution_, poll);
                std::ranges::sort(solution_);
                const std::span<const float> weights = weights_.with(contest.changes);
                pieces_.find(contest.standings.leader(), solution_, weights);
                if (pieces_.have_news()) referee_.enter(contest.standings, solution_, weights);
            }
        }
    }

  private:
    const SearchGraph& graph_;
    ShotWeights weights_;
    matching::Matcher matcher_;
    Pieces pieces_;
    Referee referee_;
    std::vector<parity::PriorChange> changes_;
    Support solution_;
};

}  // namespace

std::unique_ptr<RivalFinder> make_doubted_matching(const SearchGraph& graph,
                                                   const matching::MatchingGraph& matched,
                                                   std::span<const float> weights) {
    return std::make_unique<DoubtedMatching>(graph, matched, weights);
}

}  // namespace cavity::syndrome

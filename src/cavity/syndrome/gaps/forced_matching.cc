#include "cavity/syndrome/gaps/forced_matching.h"

#include <algorithm>

#include "cavity/matching/matcher.h"

namespace cavity::syndrome {

namespace {

/// The most that matching takes. No rival that is worth reporting is this heavy.
constexpr float kEscapeWeight = 32768;

class ForcedMatching final : public RivalFinder {
  public:
    ForcedMatching(const SearchGraph& graph, std::span<const SidedGraph> sided,
                   std::span<const float> weights)
        : graph_(graph), sided_(sided), weights_(weights), pieces_(graph), referee_(graph, ClassRule::keep) {
        for (const SidedGraph& one : sided) {
            std::vector<float> with_escapes(weights.begin(), weights.end());
            with_escapes.resize(one.checks.column_count(), kEscapeWeight);
            matchers_.emplace_back(one.graph, with_escapes);
        }
    }

    void find_rivals(std::span<Contest> contests, Poll poll) override {
        for (Contest& contest : contests) {
            for (size_t side = 0; side < sided_.size(); ++side) {
                pose(sided_[side].checks, contest.standings.leader());
                matchers_[side].solve(syndrome_, contest.changes, solution_, poll);
                std::erase_if(solution_, [&](uint32_t v) { return v >= graph_.tanner.variable_count(); });
                std::ranges::sort(solution_);
                enter_cheapest_piece(contest);
            }
        }
    }

  private:
    /// Lists the correction's syndrome, with the other parity at each new check.
    void pose(const BinaryMatrix& checks, const Support& correction) {
        syndrome_ = checks.times(correction);
        for (size_t check = graph_.tanner.check_count(); check < checks.row_count(); ++check)
            syndrome_.push_back(check);
        parity::cancel_pairs(syndrome_);
    }

    /// The solution is in another class in every connected part at once.
    void enter_cheapest_piece(Contest& contest) {
        const std::span<const float> weights = weights_.with(contest.changes);
        pieces_.find(contest.standings.leader(), solution_, weights);
        const auto cheapest = std::ranges::max_element(pieces_.all(), {}, [](const Pieces::Piece& piece) {
            return piece.is_logical() ? piece.gain : -INFINITY;
        });
        if (cheapest == pieces_.all().end() || !cheapest->is_logical()) return;
        solution_ = contest.standings.leader();
        pieces_.list_improvements(solution_, cheapest - pieces_.all().begin());
        parity::cancel_pairs(solution_);
        referee_.add_rival(contest.standings, solution_, weights);
    }

    const SearchGraph& graph_;
    std::span<const SidedGraph> sided_;
    ShotWeights weights_;
    Pieces pieces_;
    Referee referee_;
    std::vector<matching::Matcher> matchers_;
    Support syndrome_, solution_;
};

}  // namespace

std::unique_ptr<RivalFinder> make_forced_matching(const SearchGraph& graph, std::span<const SidedGraph> sided,
                                                  std::span<const float> weights) {
    return std::make_unique<ForcedMatching>(graph, sided, weights);
}

}  // namespace cavity::syndrome

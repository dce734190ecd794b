#include "cavity/syndrome/gaps/basis_appraiser.h"

#include <algorithm>

#include "cavity/syndrome/part_joiner.h"
#include "cavity/syndrome/part_weights.h"
#include "cavity/syndrome/soften.h"

namespace cavity::syndrome {

namespace {

/// Neither gap counts a rival's variants in the other basis. By logistic regression, the true gap is the
/// first of these shares of their mean on surface codes. It is the second where the rivals are searched for,
/// and so may not be the lightest.
constexpr double kTemperOfMatchedBases = 0.8, kTemperOfSearchedBases = 0.72;
/// A rival that is further behind in its own basis is not weighed again.
constexpr double kFarthestReview = 16;
/// Where events are dense the decoder has consulted BP, which counts more of each class than these gaps do. A
/// rival must then win by this many nats to replace its answer, and is otherwise called a tie.
constexpr double kMarginWhenSoftened = 2;

class BasisAppraiser final : public Solver {
  public:
    BasisAppraiser(const JudgedBases& bases, std::span<const float> weights, const SyndromeOptions& options)
        : bases_(bases),
          split_(bases.parts.split),
          margin_(has_dense_events(bases.whole.tanner, weights) ? kMarginWhenSoftened : 0),
          weights_(weights),
          part_weights_(split_, weights),
          joiner_(split_),
          referee_(bases.whole, ClassRule::keep) {
        for (const size_t basis : {0, 1}) {
            if (!bases.judged[basis]) continue;
            judges_[basis].emplace(*bases.judged[basis], part_weights_.unpaired(basis),
                                   Judge::Weights::of_basis, options);
            solvers_[1 - basis] =
                bases.parts.bases[1 - basis].make_solver(part_weights_.unpaired(1 - basis), options);
        }
    }

    void solve(std::span<Shot* const> shots, Poll poll) override {
        for (Shot* shot : shots) shot->gap = INFINITY;
        for (const size_t basis : {0, 1}) {
            if (judges_[basis]) appraise(basis, shots, poll);
        }
    }

  private:
    /// A rival that is close enough to be weighed in the whole model.
    struct Review {
        Shot* shot;
        const Support* parts;
        double gap;  ///< In its basis. It is negative if the rival won there.
        double unseen_gap;
        Shot other_basis;
    };

    double temper_of(size_t basis) const {
        return bases_.judged[basis]->sides ? kTemperOfMatchedBases : kTemperOfSearchedBases;
    }

    Support parts_of(const Support& correction, size_t basis) const {
        Support parts;
        parts.reserve(correction.size());
        for (const uint32_t v : correction) {
            if (const uint32_t part = split_.parts_of_variable[v][basis]; part != BasisSplit::kNoPart)
                parts.push_back(part);
        }
        parity::cancel_pairs(parts);
        return parts;
    }

    void appraise(size_t basis, std::span<Shot* const> shots, Poll poll) {
        const std::span<const uint64_t> classes = bases_.parts.classes[basis];
        contests_.clear();
        first_classes_.clear();
        for (const Shot* shot : shots) {
            poll();
            Contest& contest = contests_.emplace_back(
                Contest{.decoder_lead = shot->lead, .decoder_sweeps = shot->iterations / kCorrelatedPasses});
            part_weights_.find_conditioned_changes(basis, *shot, parts_of(shot->correction, 1 - basis),
                                                   contest.changes);
            Support parts = parts_of(shot->correction, basis);
            first_classes_.push_back(class_of(parts, classes));
            judges_[basis]->open(contest, std::move(parts), poll);
        }
        judges_[basis]->find_rivals(contests_, poll);

        reviews_.clear();
        for (size_t i = 0; i < shots.size(); ++i) {
            Shot& shot = *shots[i];
            shot.iterations += contests_[i].sweeps;
            const auto [winner, runner_up, gap, unseen_gap] =
                judges_[basis]->verdict(contests_[i], first_classes_[i], poll);
            if (class_of(*winner, classes) != first_classes_[i]) {
                reviews_.push_back({&shot, winner, -gap, unseen_gap});
            } else if (gap < kFarthestReview) {
                reviews_.push_back({&shot, runner_up, gap, unseen_gap});
            } else {
                shot.gap = std::min(shot.gap, joint_gap(temper_of(basis) * gap, unseen_gap));
            }
        }
        solve_other_basis(basis, poll);
        for (Review& review : reviews_) conclude(basis, review);
    }

    void solve_other_basis(size_t basis, Poll poll) {
        pointers_.clear();
        for (Review& review : reviews_) {
            Shot& half = review.other_basis;
            half.syndrome =
                split_.bases[1 - basis].checks.times(parts_of(review.shot->correction, 1 - basis));
            half.is_challenge = true;
            part_weights_.find_conditioned_changes(1 - basis, *review.shot, *review.parts, half.changes);
            pointers_.push_back(&half);
        }
        solvers_[1 - basis]->solve(pointers_, poll);
    }

    void conclude(size_t basis, Review& review) {
        Shot& shot = *review.shot;
        const std::span<const float> weights = weights_.of(shot);
        Standings standings;
        referee_.open(standings, shot.correction, weights);
        const uint64_t first_class = standings.entries[0].logical_class;
        const auto enter_with = [&](const Support& other) {
            const Support& own = *review.parts;
            if (joiner_.join(basis == 0 ? own : other, basis == 0 ? other : own, weights, joined_))
                referee_.enter(standings, joined_, weights);
        };
        const Support before = parts_of(shot.correction, 1 - basis);
        enter_with(before);
        std::ranges::sort(review.other_basis.correction);
        if (review.other_basis.valid && review.other_basis.correction != before)
            enter_with(review.other_basis.correction);

        const auto& entries = standings.entries;
        const auto own = std::ranges::find(entries, first_class, &Standings::Entry::logical_class);
        const auto rival = entries.begin() + (own == entries.begin() ? 1 : 0);
        double gap = std::abs(review.gap);
        if (own != entries.end() && rival != entries.end()) {
            const double mean = (review.gap + rival->weight - own->weight) / 2;
            shot.correction = (mean < -margin_ ? rival : own)->correction;
            gap = std::max({mean, 0.0, -margin_ - mean});
        } else if (review.gap < 0) {
            gap = 0;
        }
        shot.iterations += review.other_basis.iterations;
        shot.gap = std::min(shot.gap, joint_gap(temper_of(basis) * gap, review.unseen_gap));
    }

    const JudgedBases& bases_;
    const BasisSplit& split_;
    double margin_;
    ShotWeights weights_;
    PartWeights part_weights_;
    PartJoiner joiner_;
    Referee referee_;
    std::array<std::optional<Judge>, 2> judges_;
    std::array<std::unique_ptr<Solver>, 2> solvers_;
    std::vector<Contest> contests_;
    std::vector<uint64_t> first_classes_;
    std::vector<Review> reviews_;
    std::vector<Shot*> pointers_;
    Support joined_;
};

}  // namespace

JudgedBases::JudgedBases(SearchGraph whole_graph, BasisSplit split)
    : whole(std::move(whole_graph)), parts(std::move(split), whole.classes) {
    for (const size_t basis : {0, 1}) {
        const std::vector<uint64_t>& classes = parts.classes[basis];
        if (std::ranges::any_of(classes, std::identity()))
            judged[basis].emplace(parts.split.bases[basis].checks, classes);
    }
}

std::unique_ptr<Solver> make_basis_appraiser(const JudgedBases& bases, std::span<const float> weights,
                                             const SyndromeOptions& options) {
    return std::make_unique<BasisAppraiser>(bases, weights, options);
}

}  // namespace cavity::syndrome

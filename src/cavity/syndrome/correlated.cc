#include "cavity/syndrome/correlated.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cavity/syndrome/relay.h"

namespace cavity::syndrome {

namespace {

/// The share of its Y errors' odds that a part keeps when none of its partners was chosen. It is not 0, since
/// the other basis's correction can be wrong.
constexpr double kUnpairedShare = 0.2;
/// The limit on a part's conditioned odds, for the same reason.
constexpr double kMaxOdds = 0.4;

/// One basis's share of the work. Small probabilities of independent causes add, and so do their odds.
struct BasisWork {
    std::vector<double> total_odds;     ///< Each part's odds, from any cause.
    std::vector<double> unpaired_odds;  ///< Its odds given that none of its partners was chosen.
    std::vector<float> marginal_weights;
    std::vector<float> unpaired_weights;
    std::unique_ptr<Solver> solver;
    std::vector<Shot> shots;
    std::vector<Shot*> pointers;
};

class CorrelatedSolver final : public Solver {
  public:
    CorrelatedSolver(const BasisSplit& split, std::span<const float> weights, const SyndromeOptions& options)
        : split_(split), weights_(weights) {
        for (const float weight : weights) odds_.push_back(std::exp(-double{weight}));
        for (const size_t basis : {0, 1}) {
            weigh_parts(split.bases[basis], work_[basis]);
            work_[basis].solver =
                make_relay_solver(split.bases[basis].graph, work_[basis].unpaired_weights, options);
        }
        opening_solver_ = make_relay_solver(split.bases[0].graph, work_[0].marginal_weights, options);
        added_odds_.resize(std::max(work_[0].total_odds.size(), work_[1].total_odds.size()));
    }

    void solve(std::span<Shot* const> shots, Poll poll) override {
        divide(shots);
        opening_solver_->solve(work_[0].pointers, poll);
        for (const size_t basis : {1, 0}) {
            for (size_t i = 0; i < shots.size(); ++i) condition(basis, i);
            work_[basis].solver->solve(work_[basis].pointers, poll);
        }
        for (size_t i = 0; i < shots.size(); ++i) join(work_[0].shots[i], work_[1].shots[i], *shots[i]);
    }

  private:
    void weigh_parts(const BasisSplit::Basis& basis, BasisWork& work) const {
        const auto weight_at = [](double odds) {
            return static_cast<float>(-std::log(std::clamp(odds, 1e-300, 1.0)));
        };
        for (size_t part = 0; part < basis.variables.size(); ++part) {
            double paired = 0;
            for (const BasisSplit::Pairing& pairing : basis.pairings[part]) paired += odds_[pairing.variable];
            const double alone = odds_[basis.variables[part]];
            work.marginal_weights.push_back(weight_at(work.total_odds.emplace_back(alone + paired)));
            work.unpaired_weights.push_back(
                weight_at(work.unpaired_odds.emplace_back(alone + kUnpairedShare * paired)));
        }
    }

    void divide(std::span<Shot* const> shots) {
        for (BasisWork& work : work_) {
            work.shots.resize(std::max(work.shots.size(), shots.size()));
            work.pointers.clear();
            for (Shot& half : std::span(work.shots).first(shots.size())) {
                half.syndrome.clear();
                half.changes.clear();
                half.iterations = 0;
                work.pointers.push_back(&half);
            }
        }
        for (size_t i = 0; i < shots.size(); ++i) {
            for (const uint32_t check : shots[i]->syndrome) {
                work_[split_.basis_of_check[check]].shots[i].syndrome.push_back(split_.place_of_check[check]);
            }
        }
    }

    /// Given that part a happened, it was the Y error y with odds odds(y) / (odds(a) - odds(y)).
    void condition(size_t basis, size_t shot) {
        const BasisWork& other = work_[1 - basis];
        std::vector<parity::PriorChange>& changes = work_[basis].shots[shot].changes;
        changes.clear();
        for (const uint32_t part : other.shots[shot].correction) {
            for (const auto [partner, variable] : split_.bases[1 - basis].pairings[part]) {
                if (added_odds_[partner] == 0) changes.push_back({partner, 0});
                const double rest = std::max(other.total_odds[part] - odds_[variable], 1e-300);
                added_odds_[partner] += std::max(odds_[variable] / rest, 1e-300);
            }
        }
        for (parity::PriorChange& change : changes) {
            const double odds =
                work_[basis].unpaired_odds[change.variable] + std::exchange(added_odds_[change.variable], 0);
            change.llr = std::min(work_[basis].unpaired_weights[change.variable],
                                  -std::log(static_cast<float>(std::min(odds, kMaxOdds))));
        }
    }

    /// Writes the two corrections as one, with a Y error wherever that is lighter than its halves.
    void join(const Shot& first, const Shot& second, Shot& whole) {
        const BasisSplit::Basis& left = split_.bases[0];
        const BasisSplit::Basis& right = split_.bases[1];
        whole.valid = first.valid && second.valid;
        whole.iterations += first.iterations + second.iterations;
        whole.correction.clear();
        unpaired_.resize(right.variables.size());
        for (const uint32_t part : second.correction) unpaired_[part] = 1;
        for (const uint32_t part : first.correction) {
            const BasisSplit::Pairing* best = nullptr;
            float best_extra = weights_[left.variables[part]];
            for (const BasisSplit::Pairing& pairing : left.pairings[part]) {
                if (!unpaired_[pairing.partner]) continue;
                const float extra = weights_[pairing.variable] - weights_[right.variables[pairing.partner]];
                if (extra >= best_extra) continue;
                best = &pairing;
                best_extra = extra;
            }
            whole.correction.push_back(best ? best->variable : left.variables[part]);
            if (best) unpaired_[best->partner] = 0;
        }
        for (const uint32_t part : second.correction) {
            if (std::exchange(unpaired_[part], 0)) whole.correction.push_back(right.variables[part]);
        }
    }

    const BasisSplit& split_;
    std::span<const float> weights_;
    std::vector<double> odds_;
    std::array<BasisWork, 2> work_;
    std::unique_ptr<Solver> opening_solver_;
    std::vector<double> added_odds_;
    std::vector<uint8_t> unpaired_;
};

}  // namespace

std::unique_ptr<Solver> make_correlated_solver(const BasisSplit& split, std::span<const float> weights,
                                               const SyndromeOptions& options) {
    return std::make_unique<CorrelatedSolver>(split, weights, options);
}

}  // namespace cavity::syndrome

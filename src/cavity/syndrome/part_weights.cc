#include "cavity/syndrome/part_weights.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cavity::syndrome {

namespace {

/// The share of its Y errors' odds that a part keeps when none of its partners was chosen. It is not 0, since
/// the other basis's correction can be wrong.
constexpr float kUnpairedShare = 0.4F;
/// The limit on the odds that a part gains from its partners, for the same reason.
constexpr float kMostOdds = 0.4F;
/// Odds are floats, and a variable that is possible must not round to one that is not.
constexpr float kLeastOdds = 1e-37F;
constexpr float kUnlisted = -1;

float odds_at(float weight) {
    return std::isinf(weight) ? 0 : std::max(std::exp(-weight), kLeastOdds);
}
float weight_at(float odds) {
    return odds < 1 ? -std::log(odds) : 0;
}

}  // namespace

PartWeights::PartWeights(const BasisSplit& split, std::span<const float> weights) : split_(split) {
    variables_.reserve(weights.size());
    for (const float weight : weights) variables_.push_back({odds_at(weight)});
    for (const size_t basis : {0, 1}) {
        Basis& own = bases_[basis];
        const BinaryMatrix& sources = split.bases[basis].sources;
        for (const uint32_t v : sources.rows()) {
            variables_[v].places[basis] = static_cast<uint32_t>(own.sources.size());
            own.sources.push_back({split.parts_of_variable[v][1 - basis], variables_[v].odds});
        }
        for (uint32_t part = 0; part < sources.column_count(); ++part) {
            own.marginal_weights.push_back(weight_at(odds_of(basis, part, 1)));
            own.unpaired_odds.push_back(odds_of(basis, part, kUnpairedShare));
            own.unpaired_weights.push_back(weight_at(own.unpaired_odds.back()));
        }
        added_odds_.resize(std::max(added_odds_.size(), sources.column_count()), kUnlisted);
    }
}

std::span<PartWeights::Source> PartWeights::sources_of(size_t basis, uint32_t part) {
    const std::span<const uint32_t> starts = split_.bases[basis].sources.starts();
    return std::span(bases_[basis].sources).subspan(starts[part], starts[part + 1] - starts[part]);
}

float PartWeights::odds_of(size_t basis, uint32_t part, float paired_share) {
    float sum = 0;
    for (const auto [partner, odds] : sources_of(basis, part))
        sum += odds * (partner == BasisSplit::kNoPart ? 1 : paired_share);
    return sum;
}

void PartWeights::set_odds(uint32_t variable, float odds) {
    for (const size_t basis : {0, 1}) {
        const uint32_t place = variables_[variable].places[basis];
        if (place != BasisSplit::kNoPart) bases_[basis].sources[place].odds = odds;
    }
}

void PartWeights::apply(const Shot& whole) {
    for (const auto [variable, weight] : whole.changes) set_odds(variable, odds_at(weight));
}

void PartWeights::undo(const Shot& whole) {
    for (const parity::PriorChange& change : whole.changes)
        set_odds(change.variable, variables_[change.variable].odds);
}

void PartWeights::list_changed_parts(size_t basis, const Shot& whole,
                                     std::vector<parity::PriorChange>& changes) {
    changes.clear();
    for (const parity::PriorChange& change : whole.changes) {
        const uint32_t part = split_.parts_of_variable[change.variable][basis];
        if (part != BasisSplit::kNoPart && std::exchange(added_odds_[part], 0) == kUnlisted)
            changes.push_back({part, 0});
    }
}

void PartWeights::find_marginal_changes(size_t basis, const Shot& whole,
                                        std::vector<parity::PriorChange>& changes) {
    apply(whole);
    list_changed_parts(basis, whole, changes);
    for (auto& [part, weight] : changes) {
        weight = weight_at(odds_of(basis, part, 1));
        added_odds_[part] = kUnlisted;
    }
    undo(whole);
}

void PartWeights::find_conditioned_changes(size_t basis, const Shot& whole, const Support& other_parts,
                                           std::vector<parity::PriorChange>& changes) {
    apply(whole);
    list_changed_parts(basis, whole, changes);
    const size_t with_own_priors = changes.size();
    for (const uint32_t part : other_parts) {
        // Given that part a happened, it was the Y error y with odds odds(y) / (odds(a) - odds(y)).
        const float total = odds_of(1 - basis, part, 1);
        for (const auto [partner, odds] : sources_of(1 - basis, part)) {
            if (partner == BasisSplit::kNoPart) continue;
            if (added_odds_[partner] == kUnlisted) {
                added_odds_[partner] = 0;
                changes.push_back({partner, 0});
            }
            added_odds_[partner] += odds / std::max(total - odds, kLeastOdds);
        }
    }
    for (size_t i = 0; i < changes.size(); ++i) {
        auto& [part, weight] = changes[i];
        const float odds =
            i < with_own_priors ? odds_of(basis, part, kUnpairedShare) : bases_[basis].unpaired_odds[part];
        const float added = std::exchange(added_odds_[part], kUnlisted);
        weight = weight_at(std::max(odds, std::min(odds + added, kMostOdds)));
    }
    undo(whole);
}

}  // namespace cavity::syndrome

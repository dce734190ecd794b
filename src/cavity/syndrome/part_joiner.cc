#include "cavity/syndrome/part_joiner.h"

#include <algorithm>
#include <utility>

#include "cavity/parity/bits.h"

namespace cavity::syndrome {

namespace {

/// A part is an orphan if it is heavier than the first of these alone, and lighter than the second as half of
/// a Y error. They are the weights of about 2% and 8%.
constexpr float kLightestOrphan = 4;
constexpr float kHeaviestLikelyError = 2.5;

}  // namespace

PartJoiner::PartJoiner(const BasisSplit& split)
    : split_(split), is_unpaired_(split.bases[1].checks.column_count()) {}

bool PartJoiner::join(const Support& first_parts, const Support& second_parts, std::span<const float> weights,
                      Support& correction) {
    weights_ = weights;
    may_repeat_ = false;
    orphans_ = 0;
    correction.clear();
    bool complete = true;
    for (const uint32_t part : second_parts) is_unpaired_[part] = 1;
    for (const uint32_t part : first_parts) {
        const Choice pair = with_unpaired_partner(part);
        if (pair.weight < INFINITY && pair.weight < alone(0, part).weight) {
            correction.push_back(pair.variable);
            is_unpaired_[split_.parts_of_variable[pair.variable][1]] = 0;
        } else {
            complete &= add_unpaired(0, part, correction);
        }
    }
    for (const uint32_t part : second_parts) {
        if (std::exchange(is_unpaired_[part], 0)) complete &= add_unpaired(1, part, correction);
    }
    if (may_repeat_) parity::cancel_pairs(correction);
    return complete;
}

PartJoiner::Choice PartJoiner::alone(size_t basis, uint32_t part) const {
    Choice best;
    for (const uint32_t v : split_.bases[basis].sources.column(part)) {
        best.lightest_source = std::min(best.lightest_source, weights_[v]);
        if (split_.parts_of_variable[v][1 - basis] == BasisSplit::kNoPart && weights_[v] < best.weight)
            best = {v, weights_[v], best.lightest_source};
    }
    return best;
}

PartJoiner::Choice PartJoiner::with_unpaired_partner(uint32_t first_part) const {
    Choice best;
    for (const uint32_t v : split_.bases[0].sources.column(first_part)) {
        const uint32_t partner = split_.parts_of_variable[v][1];
        if (partner == BasisSplit::kNoPart || !is_unpaired_[partner] || std::isinf(weights_[v])) continue;
        const float weight = weights_[v] - alone(1, partner).weight;
        if (weight < best.weight) best = {v, weight};
    }
    return best;
}

bool PartJoiner::add_unpaired(size_t basis, uint32_t part, Support& correction) {
    if (const Choice own = alone(basis, part); own.weight < INFINITY) {
        correction.push_back(own.variable);
        orphans_ += own.weight > kLightestOrphan && own.lightest_source < kHeaviestLikelyError;
        return true;
    }
    // A part that never happens alone is the sum of one of its Y errors and that error's other half.
    Choice best;
    uint32_t other_half = 0;
    for (const uint32_t v : split_.bases[basis].sources.column(part)) {
        const uint32_t partner = split_.parts_of_variable[v][1 - basis];
        if (partner == BasisSplit::kNoPart) continue;
        const Choice half = alone(1 - basis, partner);
        if (weights_[v] + half.weight >= best.weight) continue;
        best = {v, weights_[v] + half.weight};
        other_half = half.variable;
    }
    if (std::isinf(best.weight)) return false;
    correction.insert(correction.end(), {best.variable, other_half});
    may_repeat_ = true;
    return true;
}

}  // namespace cavity::syndrome

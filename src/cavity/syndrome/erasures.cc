#include "cavity/syndrome/erasures.h"

#include <algorithm>

namespace cavity::syndrome {

namespace {

/// A variable is erased if it weighs less than this, as it does from a prior of 0.49 on.
constexpr float kHeaviestErasure = 0.04F;

}  // namespace

bool SpareErasures::forbid(std::span<const float> weights, std::vector<parity::PriorChange>& changes) {
    erased_.clear();
    for (uint32_t v = 0; v < weights.size(); ++v) {
        if (weights[v] < kHeaviestErasure && !graph_.checks_of(v).empty()) erased_.push_back(v);
    }
    // Those with few checks are kept, since they make the fewest short cycles.
    std::ranges::stable_sort(erased_, {}, [&](uint32_t v) { return graph_.checks_of(v).size(); });
    elimination_.reset();
    Support spare;
    for (const uint32_t v : erased_) {
        if (!elimination_.add_column(v, graph_.checks_of(v))) spare.push_back(v);
    }
    std::ranges::sort(spare);
    std::erase_if(changes,
                  [&](const auto& change) { return std::ranges::binary_search(spare, change.variable); });
    for (const uint32_t v : spare) changes.push_back({v, INFINITY});
    return !spare.empty();
}

}  // namespace cavity::syndrome

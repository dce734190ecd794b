#include "cavity/syndrome/mechanism_merger.h"

#include <algorithm>

namespace cavity::syndrome {

uint32_t MechanismMerger::add(std::span<const uint32_t> checks, std::span<const uint32_t> observables,
                              double probability) {
    const uint64_t key = parity::fingerprint(checks) ^ parity::scramble(parity::fingerprint(observables));
    const uint32_t same = index_.find(key, [&](uint32_t column) {
        return std::ranges::equal(model_.checks.column(column), checks) &&
               std::ranges::equal(model_.observables.column(column), observables);
    });
    if (same != parity::ColumnIndex::kAbsent) {
        model_.priors[same] = either_but_not_both(model_.priors[same], probability);
        return same;
    }
    model_.checks.add_column(checks);
    model_.observables.add_column(observables);
    model_.priors.push_back(probability);
    index_.add(key);
    return model_.priors.size() - 1;
}

ErrorModel MechanismMerger::finish(size_t check_count, size_t observable_count) && {
    model_.checks.grow_to(check_count);
    model_.observables.grow_to(observable_count);
    return std::move(model_);
}

}  // namespace cavity::syndrome

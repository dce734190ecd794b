#include "cavity/syndrome/shot_priors.h"

#include <algorithm>

#include "cavity/base/fail.h"

namespace cavity::syndrome {

namespace {

void check_prior(double prior, size_t column, size_t shot) {
    if (!(prior >= 0 && prior <= 1))
        fail("prior {} of shot {} is {}, but must be between 0 and 1", column, shot, prior);
}

const char* unit_of(const PriorChanges& changes) {
    return changes.are_of_mechanisms ? "mechanism" : "column";
}

void check_changes(const PriorChanges& changes, size_t shots, const FoldedModel& model) {
    const auto& [starts, changed, priors, are_of_mechanisms] = changes;
    const size_t columns = are_of_mechanisms ? model.mechanisms().count() : model.unrolled().priors.size();
    if (changed.size() != priors.size())
        fail("expected a prior for each of {} changed columns, but got {}", changed.size(), priors.size());
    if (starts.empty() && changed.empty()) return;
    if (starts.size() != shots + 1 || !std::ranges::is_sorted(starts) || starts.back() > changed.size())
        fail("the changes of {} shots need {} starts that ascend to at most {}", shots, shots + 1,
             changed.size());
    for (size_t shot = 0; shot < shots; ++shot) {
        for (size_t i = starts[shot]; i < starts[shot + 1]; ++i) {
            if (changed[i] >= columns)
                fail("shot {} changes the prior of {} {}, but there are only {}", shot, unit_of(changes),
                     changed[i], columns);
            check_prior(priors[i], changed[i], shot);
        }
    }
}

/// Two erasures can fall on one column, so a repeat is an error only if its prior differs.
void add_changes(const PriorChanges& changes, size_t shot, ShotPriors& listed) {
    for (size_t i = changes.starts[shot]; i < changes.starts[shot + 1]; ++i)
        listed.items.push_back({changes.columns[i], changes.priors[i]});
    const std::span<ColumnPrior> own = listed.open();
    if (!std::ranges::is_sorted(own, {}, &ColumnPrior::column))
        std::ranges::sort(own, {}, &ColumnPrior::column);
    const auto repeats = std::ranges::unique(own, [&](const ColumnPrior& a, const ColumnPrior& b) {
        if (a.column == b.column && a.prior != b.prior)
            fail("shot {} gives {} {} two priors, {} and {}", shot, unit_of(changes), a.column, a.prior,
                 b.prior);
        return a.column == b.column;
    });
    listed.items.resize(listed.items.size() - repeats.size());
}

/// Replaces the open list, which is of mechanisms, by one of their columns.
void merge_into_columns(const Mechanisms& mechanisms, ShotPriors& listed, std::vector<ColumnPrior>& given) {
    given.assign(listed.open().begin(), listed.open().end());
    listed.items.resize(listed.starts.back());
    for (const auto& [mechanism, own] : given) {
        const uint32_t column = mechanisms.columns()[mechanism];
        double prior = 0;
        bool is_first = true;
        for (const uint32_t other : mechanisms.of_column(column)) {
            if (other == mechanism) {
                prior = either_but_not_both(prior, own);
                continue;
            }
            const auto changed = std::ranges::lower_bound(given, other, {}, &ColumnPrior::column);
            const bool is_changed = changed != given.end() && changed->column == other;
            is_first &= !is_changed || other > mechanism;
            prior = either_but_not_both(prior, is_changed ? changed->prior : mechanisms.priors()[other]);
        }
        if (is_first) listed.items.push_back({column, prior});
    }
    if (!std::ranges::is_sorted(listed.open(), {}, &ColumnPrior::column))
        std::ranges::sort(listed.open(), {}, &ColumnPrior::column);
}

}  // namespace

void check_own_priors(const SyndromeBatch& batch, const FoldedModel& model) {
    const size_t columns = model.unrolled().priors.size();
    check_changes(batch.changes, batch.shots, model);
    if (batch.priors.empty()) return;
    if (!batch.changes.starts.empty())
        fail("give either a row of priors for each shot or changes, but not both");
    if (batch.priors.size() != batch.shots * columns) {
        fail("expected {} priors for each of {} shots, but got {} in all", columns, batch.shots,
             batch.priors.size());
    }
    for (size_t shot = 0; shot < batch.shots; ++shot) {
        for (size_t j = 0; j < columns; ++j) check_prior(batch.priors[shot * columns + j], j, shot);
    }
}

ShotPriors list_own_priors(const SyndromeBatch& batch, const FoldedModel& model, size_t first, size_t count) {
    const std::span<const double> shared = model.unrolled().priors;
    ShotPriors listed;
    std::vector<ColumnPrior> scratch;
    for (size_t shot = first; shot < first + count; ++shot) {
        if (!batch.changes.starts.empty()) add_changes(batch.changes, shot, listed);
        if (batch.changes.are_of_mechanisms) merge_into_columns(model.mechanisms(), listed, scratch);
        for (uint32_t j = 0; j < shared.size() && !batch.priors.empty(); ++j) {
            if (const double prior = batch.priors[shot * shared.size() + j]; prior != shared[j])
                listed.items.push_back({j, prior});
        }
        listed.close();
    }
    return listed;
}

}  // namespace cavity::syndrome

#include "cavity/syndrome/windows/window_gaps.h"

#include <algorithm>

#include "cavity/syndrome/windows/window_columns.h"

namespace cavity::syndrome {

void appraise_in_windows(const WindowPlan& closed, std::span<ShotOutcome> shots, ShotPriors priors,
                         const Lazy<double>& headroom, Poll poll) {
    const bool has_priors = priors.size() > 0;
    WindowColumns columns(closed.model(), std::move(priors));
    const auto start_of = [&](uint32_t column) { return columns.start_of(column); };
    Support valid;
    for (uint32_t i = 0; i < shots.size(); ++i) {
        if (!shots[i].valid) continue;
        valid.push_back(i);
        shots[i].gap = INFINITY;
        std::ranges::sort(shots[i].columns, {}, start_of);
    }

    std::vector<uint64_t> signature;
    Support replacement;
    for (uint64_t window = 0; window < closed.window_count(); ++window) {
        const std::shared_ptr<const WindowPlan::Stage> stage = closed.stage(window, signature);
        const DetectorRange range = closed.range_of(window);
        columns.turn_to(*stage, range);
        const auto starting_inside = [&](Support& correction) {
            return std::ranges::subrange(std::ranges::lower_bound(correction, range.begin, {}, start_of),
                                         std::ranges::lower_bound(correction, range.end, {}, start_of));
        };
        const auto fill = [&](size_t i, Shot& shot) {
            for (const uint32_t column : starting_inside(shots[valid[i]].columns)) {
                if (const std::optional<uint32_t> j = columns.find(column)) shot.correction.push_back(*j);
            }
        };
        const auto priors_of = [&](size_t i) { return columns.priors_of(valid[i]); };
        const auto take = [&](size_t i, Shot& shot) {
            ShotOutcome& outcome = shots[valid[i]];
            outcome.gap = joint_gap(outcome.gap, shot.gap);
            outcome.iterations += shot.iterations;
            const auto inside = starting_inside(outcome.columns);
            replacement.clear();
            std::ranges::copy_if(inside, std::back_inserter(replacement),
                                 [&](uint32_t column) { return !columns.find(column); });
            for (const uint32_t j : shot.correction) replacement.push_back(stage->sources[j][0]);
            std::ranges::sort(replacement, {}, start_of);
            if (replacement.size() == inside.size()) {
                std::ranges::copy(replacement, inside.begin());
            } else {
                outcome.columns.insert(outcome.columns.erase(inside.begin(), inside.end()),
                                       replacement.begin(), replacement.end());
            }
        };
        stage->compiled->plans.appraise({valid.size(), has_priors, fill, priors_of, take}, headroom, poll);
    }
}

}  // namespace cavity::syndrome

#include "cavity/syndrome/windows/window_columns.h"

#include <algorithm>

namespace cavity::syndrome {

WindowColumns::WindowColumns(const TimedModel& model, ShotPriors priors)
    : model_(model.timeline().model().unrolled()), priors_(std::move(priors)), locals_(model_.priors.size()) {
    if (!priors_.items.empty()) current_priors_ = model_.priors;
    const auto start = [&](const ColumnPrior& own) { return start_of(own.column); };
    for (size_t shot = 0; shot < priors_.size(); ++shot) {
        const auto own = std::span(priors_.items).subspan(priors_.starts[shot], priors_[shot].size());
        if (!std::ranges::is_sorted(own, {}, start)) std::ranges::stable_sort(own, {}, start);
    }
}

uint64_t WindowColumns::start_of(uint32_t column) const {
    const std::span<const uint32_t> checks = model_.checks.column(column);
    return checks.empty() ? 0 : checks[0];
}

void WindowColumns::turn_to(const WindowPlan::Stage& stage, DetectorRange range) {
    stage_ = &stage;
    range_ = range;
    for (uint32_t j = 0; j < stage.sources.size(); ++j) {
        for (const uint32_t source : stage.sources[j]) locals_[source] = j;
    }
}

std::optional<uint32_t> WindowColumns::find(uint32_t column) const {
    const uint32_t j = locals_[column];
    if (j >= stage_->sources.size() || std::ranges::count(stage_->sources[j], column) == 0)
        return std::nullopt;
    return j;
}

std::span<const ColumnPrior> WindowColumns::priors_of(size_t shot) {
    const auto start = [&](const ColumnPrior& own) { return start_of(own.column); };
    const std::span<const ColumnPrior> inside(
        std::ranges::lower_bound(priors_[shot], range_.begin, {}, start),
        std::ranges::lower_bound(priors_[shot], range_.end, {}, start));
    found_.clear();
    merged_.clear();
    for (const auto [column, prior] : inside) {
        const std::optional<uint32_t> j = find(column);
        if (!j) continue;
        current_priors_[column] = prior;
        if (stage_->sources[*j].size() == 1) {
            found_.push_back({*j, prior});
        } else {
            merged_.push_back(*j);
        }
    }
    std::ranges::sort(merged_);
    merged_.erase(std::ranges::unique(merged_).begin(), merged_.end());
    for (const uint32_t j : merged_) {
        double prior = 0;
        for (const uint32_t source : stage_->sources[j])
            prior = either_but_not_both(prior, current_priors_[source]);
        found_.push_back({j, prior});
    }
    for (const ColumnPrior& own : inside) current_priors_[own.column] = model_.priors[own.column];
    return found_;
}

}  // namespace cavity::syndrome

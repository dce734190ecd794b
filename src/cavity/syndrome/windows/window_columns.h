#pragma once

#include "cavity/syndrome/shot_priors.h"
#include "cavity/syndrome/windows/window_plan.h"

namespace cavity::syndrome {

/// Finds what some whole shots say of each window's columns, for work in proportion to what they say.
class WindowColumns {
  public:
    /// The model must have no loops, and outlive this. `priors` may have no lists.
    WindowColumns(const TimedModel& model, ShotPriors priors);

    /// The place at which a column of the whole model starts. One without checks starts at 0.
    uint64_t start_of(uint32_t column) const;
    /// Turns to a window, whose stage must last until the next call.
    void turn_to(const WindowPlan::Stage& stage, DetectorRange range);
    /// The window's column for one of the whole model, if it has one.
    std::optional<uint32_t> find(uint32_t column) const;
    /// A shot's own priors for the window's columns. They last until the next call.
    std::span<const ColumnPrior> priors_of(size_t shot);

  private:
    const ErrorModel& model_;
    ShotPriors priors_;  ///< Each list is in the order of the starts.
    const WindowPlan::Stage* stage_ = nullptr;
    DetectorRange range_;
    Support locals_;  ///< For each column of the whole model, its number in the last window that had it.
    std::vector<double> current_priors_;
    Support merged_;
    std::vector<ColumnPrior> found_;
};

}  // namespace cavity::syndrome

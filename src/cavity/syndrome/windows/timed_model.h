#pragma once

#include "cavity/syndrome/windows/rounds.h"
#include "cavity/syndrome/windows/timeline.h"

namespace cavity::syndrome {

/// A model whose detectors are sorted by time and cut into rounds. A detector's *place* is its number after
/// the sorting. The timeline and the rounds count places, and the columns keep their numbers.
class TimedModel {
  public:
    /// Takes the rounds that the model names, or else those of its loops, or else `by_order`'s.
    static TimedModel found_in(const FoldedModel& model);
    /// The rounds are the layers of the detectors as they stand.
    static TimedModel by_order(const FoldedModel& model);
    /// Every round but the last has `size` detectors.
    static TimedModel by_size(const FoldedModel& model, uint64_t size);
    /// `labels` gives each detector's round, in any ascending numbering. This unrolls the model.
    static TimedModel by_labels(const FoldedModel& model, std::span<const uint32_t> labels);

    const Timeline& timeline() const { return timeline_; }
    const Rounds& rounds() const { return rounds_; }
    /// The most by which a mechanism's last round exceeds its first.
    uint64_t span() const;

    bool is_reordered() const { return !places_.empty(); }
    uint64_t place_of(uint64_t detector) const { return is_reordered() ? places_[detector] : detector; }
    /// How many detectors must have come, in their own order, to fill the places before `end`.
    uint64_t arrivals_for(uint64_t end) const { return is_reordered() ? arrivals_[end] : end; }

  private:
    explicit TimedModel(FoldedModel model) : timeline_(std::move(model)) {}

    void add_rounds_of_loops();

    Timeline timeline_;
    Rounds rounds_;
    Support places_;
    Support arrivals_;
};

}  // namespace cavity::syndrome

#pragma once

#include "cavity/syndrome/windows/checkpoint.h"
#include "cavity/syndrome/windows/window_columns.h"

namespace cavity::syndrome {

/// Takes some shots through a plan's windows together. Its work and memory are in proportion to their events.
class WindowRun {
  public:
    /// A stream goes on after an invalid window, and keeps only the observables. Whole shots stop there, and
    /// keep their columns.
    enum class Purpose { stream, whole_shots };

    /// `priors` has no lists, or one for each of the whole shots. The plan must outlive the run.
    WindowRun(const WindowPlan& plan, size_t shots, Purpose purpose, ShotPriors priors = {});

    /// Takes a packed row for each shot, with the events of the next `detectors` detectors.
    void add_events(std::span<const uint8_t> rows, uint64_t detectors);
    /// Decodes each window whose events have all come. A stream adds what it commits to the packed rows of
    /// `observables`. If `poll` throws, a later call goes on from the window that was cut short.
    void advance(std::span<uint8_t> observables, Poll poll);

    /// Appends each shot's state. `restore` takes it back, for a run that had got as far as it is told.
    void save(std::vector<uint64_t>& checkpoint) const;
    void restore(CheckpointReader& in, uint64_t arrived, uint64_t windows_done);

    uint64_t windows_done() const { return windows_done_; }
    size_t size() const { return tracks_.size(); }
    /// It is valid if every window was. Its columns are in no order, and only whole shots keep them.
    ShotOutcome& outcome(size_t shot) { return tracks_[shot].outcome; }

  private:
    struct Track {
        std::vector<uint64_t> events;  ///< Their places, ascending. Those before `next` are committed.
        size_t next = 0;
        Support carry;  ///< What the committed columns flip from the window's first detector on, ascending.
        ShotOutcome outcome;

        void find_syndrome(DetectorRange range, Support& syndrome) const;
        void pass(uint64_t begin, uint32_t detectors);
    };

    void decode_window(std::span<uint8_t> observables, Poll poll);

    const WindowPlan& plan_;
    Purpose purpose_;
    std::optional<WindowColumns> own_priors_;
    std::vector<Track> tracks_;
    Support active_;  ///< The shots that go on.
    uint64_t arrived_ = 0;
    uint64_t windows_done_ = 0;

    Support ones_;
    std::vector<uint64_t> signature_;
};

}  // namespace cavity::syndrome

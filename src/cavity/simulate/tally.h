#pragma once

#include <map>
#include <utility>

#include "cavity/simulate/experiment.h"

namespace cavity::simulate {

/// Hands out the frames of one point, and counts them in their own order, however they come back. It stops at
/// the very frame that meets a limit, so the counts depend neither on the ranges nor on who ran them.
class Tally {
  public:
    Tally(const Counts& start, uint64_t most_frames, uint64_t most_errors)
        : counts_(start), handed_out_(start.frames), most_frames_(most_frames), most_errors_(most_errors) {}

    const Counts& counts() const { return counts_; }
    /// For each gap in whole nats, the counts of the frames with that gap since the last call.
    std::vector<Counts> take_counts_by_gap() { return std::exchange(by_gap_, {}); }
    bool is_done() const { return counts_.frames >= most_frames_ || counts_.frame_errors >= most_errors_; }
    /// The frames that there will be in the end, at the error rate seen so far; 0 if there is no telling.
    double expected_frames() const;

    /// The next range, of level 0, for one of `workers`: from `least` to `most` frames if that many are left.
    FrameRange take(uint64_t least, uint64_t most, size_t workers);
    /// A range that is added again is ignored.
    void add(uint64_t first, Trace trace);

  private:
    Counts counts_;
    std::vector<Counts> by_gap_;
    uint64_t handed_out_, most_frames_, most_errors_;
    std::map<uint64_t, Trace> waiting_;  ///< For the frames before them.
};

}  // namespace cavity::simulate

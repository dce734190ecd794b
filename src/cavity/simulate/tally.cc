#include "cavity/simulate/tally.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

namespace cavity::simulate {

double Tally::expected_frames() const {
    constexpr uint64_t kNoLimit = std::numeric_limits<uint64_t>::max();
    const double limit = most_frames_ == kNoLimit ? 0 : static_cast<double>(most_frames_);
    if (most_errors_ == kNoLimit || counts_.frame_errors == 0) return limit;
    const double by_errors = static_cast<double>(counts_.frames) / counts_.frame_errors * most_errors_;
    return limit == 0 ? by_errors : std::min(limit, by_errors);
}

FrameRange Tally::take(uint64_t least, uint64_t most, size_t workers) {
    if (is_done()) return {};
    if (const double expected = expected_frames(); expected > 0) {
        const double share = std::max(0.0, expected - static_cast<double>(handed_out_)) / workers;
        if (share < static_cast<double>(most)) most = static_cast<uint64_t>(share);
    }
    const uint64_t count = std::min(std::max(least, most - most % least), most_frames_ - handed_out_);
    return {0, std::exchange(handed_out_, handed_out_ + count), count};
}

void Tally::add(uint64_t first, Trace trace) {
    if (first >= counts_.frames) waiting_.emplace(first, std::move(trace));
    while (!is_done() && !waiting_.empty() && waiting_.begin()->first == counts_.frames) {
        const Trace next = std::move(waiting_.extract(waiting_.begin()).mapped());
        const uint64_t wanted = most_errors_ - counts_.frame_errors;
        const Counts& counted = wanted <= next.at_errors.size() ? next.at_errors[wanted - 1] : next.total;
        counts_ = counts_ + counted;
        for (const auto& [frame, gap] :
             std::span(next.by_gap).first(std::min<size_t>(counted.frames, next.by_gap.size()))) {
            by_gap_.resize(std::max<size_t>(by_gap_.size(), gap + 1));
            by_gap_[gap] = by_gap_[gap] + frame;
        }
    }
}

}  // namespace cavity::simulate

#pragma once

#include <memory>
#include <span>

#include "cavity/simulate/experiment.h"

namespace cavity {

namespace simulate {
class Tally;
}  // namespace simulate

/// Says when to stop at a point (one level of noise): at the first limit that is met. If none is given, the
/// limits are 100 errors and 10^6 frames.
struct StoppingRule {
    std::optional<uint64_t> errors;
    std::optional<uint64_t> frames;
    std::optional<double> time_limit;

    void describe(auto&& visit) {
        visit("errors", errors, "End a point at this many frame errors (100, if no limit is given)");
        visit("frames", frames, "End a point at this many frames (1e6, if no limit is given)");
        visit("time_limit", time_limit, "Seconds for the whole run; each point gets a share of what is left");
    }
    void check() const;
};

/// Error rates at several levels of noise, one level after another.
///
/// `run` does the work on this machine's threads. To do it elsewhere, pass each `next_range` to the
/// experiment's `run` there, and give the trace to `add`. Either way, the counts are the same.
class Simulation {
  public:
    /// Resumes from `earlier` if that is given, and keeps all its points. Empty `levels` means its levels.
    Simulation(std::shared_ptr<const Experiment> experiment, std::vector<double> levels,
               const StoppingRule& rule, const std::optional<ErrorRates>& earlier = {});
    Simulation(Simulation&&) noexcept;
    ~Simulation();

    /// Receives the counts so far after each point and every few seconds, on one thread at a time.
    using Checkpoint = std::function<void(const ErrorRates&)>;

    /// If `progress` cancels, `rates` still holds all that was counted. `threads` = 0 uses all.
    void run(size_t threads = 1, const ProgressCallback& progress = {}, const Checkpoint& checkpoint = {});

    /// Hands out about `seconds` of work for one of `workers`. The range is empty while the last frames of a
    /// point are still being run.
    FrameRange next_range(double seconds, size_t workers);
    /// Counts the result of a range, which took `seconds` to run.
    void add(const FrameRange& range, Trace trace, double seconds);
    bool is_finished() const { return !tally_; }

    ErrorRates rates() const;
    /// The progress at the current point. Its text lasts until the next call.
    Progress progress();

  private:
    ErrorRatePoint& point() { return rates_.points[order_[next_ - 1]]; }
    void move_on();
    void add_counts_by_gap();

    std::shared_ptr<const Experiment> experiment_;
    StoppingRule rule_;
    ErrorRates rates_;
    std::vector<size_t> order_;  ///< The points to work on.
    size_t next_ = 0;
    std::unique_ptr<simulate::Tally> tally_;
    Stopwatch clock_;
    double counted_until_ = 0, deadline_ = 0;  ///< In seconds on `clock_`.
    double frames_per_second_ = 0;             ///< One worker's speed at the current point.
    std::string label_;
};

}  // namespace cavity

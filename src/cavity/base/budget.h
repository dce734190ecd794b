#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "cavity/base/progress.h"

namespace cavity {

/// How long a method may go on improving its answer.
///
///     while (!converged && budget.spend(work_of_a_sweep)) sweep();
///
/// By default it counts work, so that results repeat. Only a time limit makes it read the clock. A unit of
/// work is about a nanosecond of one core. Any thread may spend, but results are repeatable only if decisions
/// are taken where the threads have met.
class Budget {
  public:
    static constexpr double kWorkPerSecond = 1e9;

    /// Lasts `time_limit` seconds of the clock if that is given, and else `counted_seconds` of work.
    Budget(std::optional<double> time_limit, double counted_seconds, ProgressCallback progress = {});
    /// A share of what `whole` has left. What is spent here is spent there too.
    Budget(Budget& whole, double share);

    /// Counts work, reports progress (which may throw to cancel), and returns whether any of the budget is
    /// left. It reads the clock, so call it once in some microseconds at most.
    bool spend(double work);

    bool timed() const { return timed_; }
    bool exhausted() const { return seconds_left() <= 0; }
    /// By the clock or by the count, whichever this budget goes by.
    double seconds_spent() const;
    double seconds_left() const { return seconds_ - seconds_spent(); }

  private:
    Budget* whole_ = nullptr;
    bool timed_;
    double seconds_;
    Stopwatch stopwatch_;
    std::atomic<uint64_t> work_ = 0;  ///< Whole units, so that the order of the additions does not matter.
    ProgressCallback progress_;
    ProgressReporter reporter_{progress_};
};

}  // namespace cavity

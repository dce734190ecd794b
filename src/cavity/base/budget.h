#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "cavity/base/progress.h"

namespace cavity {

/// How long a method may go on. It also reports the method's progress, and so lets the user cancel it.
///
///     while (!converged && budget.spend(work_of_a_sweep)) sweep();
///
/// By default it counts work, so that results repeat. Only a time limit makes it read the clock. A unit of
/// work is about a nanosecond of one core, and one table prices each step in those units. Any thread may
/// spend, but results are repeatable only if decisions are taken where the threads have met.
class Budget {
  public:
    static constexpr double kWorkPerSecond = 1e9;

    /// Lasts `time_limit` seconds of the clock if that is given, and else `counted_seconds` of work.
    Budget(std::optional<double> time_limit, double counted_seconds, ProgressCallback progress = {})
        : Budget(time_limit, counted_seconds, std::move(progress), false) {}
    /// A share of what `whole` has left. What is spent here is spent there too.
    Budget(Budget& whole, double share);
    /// A budget for an exact answer, of which a part is of no use. See `advance`.
    static Budget all_or_nothing(ProgressCallback progress, std::optional<double> time_limit = {},
                                 double counted_seconds = HUGE_VAL) {
        return {time_limit, counted_seconds, std::move(progress), true};
    }

    /// Counts work, reports progress (which may throw to cancel), and returns whether any of the budget is
    /// left. It reads the clock, so call it once in some microseconds at most.
    bool spend(double work);
    /// Like `spend`, but cheap enough for an inner loop, and for one thread only. It gathers work and spends
    /// it in batches, so its result can be one batch out of date.
    bool tick(double work) {
        gathered_ += work;
        if (gathered_ >= kWorkPerBatch) has_more_ = spend(std::exchange(gathered_, 0));
        return has_more_;
    }
    /// Like `tick`, for work that is of no use until it is finished. It may go a little past the budget, so
    /// that a small job always ends. After that it throws a `LimitError` that names the `activity`.
    void require(double work, std::string_view activity) {
        if (!tick(work)) overdraft_ += work;
        if (overdraft_ > kMostOverdraft) fail_during(activity);
    }

    /// Starts a new count of steps for `advance`. The `total` is 0 where it is unknown.
    void expect(std::string_view unit, double total);
    /// Marks progress in work that cannot stop halfway, and whose caller counts its cost. An all-or-nothing
    /// budget reports the steps, and throws `LimitError` after its time limit. Any other lets the work
    /// finish.
    void advance(double steps = 0);

    bool timed() const { return timed_; }
    bool exhausted() const { return seconds_left() <= 0; }
    /// These go by the clock under a time limit, and otherwise by the count.
    double seconds_spent() const;
    double seconds_left() const { return seconds_ - seconds_spent(); }
    double work_left() const { return seconds_left() * kWorkPerSecond; }
    /// What is left of the time limit, if there is one.
    std::optional<double> time_limit() const { return timed_ ? std::optional(seconds_left()) : std::nullopt; }

  private:
    static constexpr double kWorkPerBatch = 5e4, kMostOverdraft = 2e5;

    Budget(std::optional<double> time_limit, double counted_seconds, ProgressCallback progress,
           bool is_all_or_nothing);
    [[noreturn]] static void fail_during(std::string_view activity);

    Budget* whole_ = nullptr;
    bool timed_, is_all_or_nothing_ = false, has_more_ = true;
    double seconds_, gathered_ = 0, overdraft_ = 0;
    Stopwatch stopwatch_;
    std::atomic<uint64_t> work_ = 0;  ///< Whole units, so that the order of the additions does not matter.
    std::string_view unit_;
    double total_steps_ = 0;
    std::atomic<double> steps_ = 0;
    ProgressCallback progress_;
    ProgressReporter reporter_{progress_};
};

}  // namespace cavity

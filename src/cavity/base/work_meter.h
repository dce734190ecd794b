#pragma once

#include <atomic>
#include <optional>

#include "cavity/base/progress.h"

namespace cavity {

/// Counts the work of all threads, reports it, and stops them all once the callback throws or the time is up.
class WorkMeter {
  public:
    /// `progress` must outlive the meter. With a `time_limit`, `add` throws `LimitError` after that many
    /// seconds.
    explicit WorkMeter(const ProgressCallback& progress, std::optional<double> time_limit = {})
        : reporter_(progress), time_limit_(time_limit) {}

    /// Starts a new count.
    void expect(std::string_view unit, double total);
    /// Reads the clock, so call it once in some tens of microseconds at most.
    void add(double work);

  private:
    ProgressReporter reporter_;
    std::optional<double> time_limit_;
    Stopwatch stopwatch_;
    std::string_view unit_;
    double total_ = 0;
    std::atomic<double> done_ = 0;
    std::atomic<bool> stopped_ = false;
    std::exception_ptr reason_;
};

}  // namespace cavity

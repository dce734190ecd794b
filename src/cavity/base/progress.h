#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <string_view>
#include <thread>

namespace cavity {

struct Progress {
    std::string_view unit;  ///< What is counted: "sweeps", "rows".
    double done;
    double total;                  ///< 0 where unknown.
    std::string_view detail = {};  ///< Shown beside the count.
};

/// Long work calls this up to ten times a second, on the thread that started it. It cancels by throwing.
using ProgressCallback = std::function<void(const Progress&)>;

class Stopwatch {
  public:
    double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

/// Passes reports on to a callback. Any thread may report; only the creating thread's reports are passed.
class ProgressReporter {
  public:
    /// `callback` may be empty, and must outlive the reporter.
    explicit ProgressReporter(const ProgressCallback& callback) : callback_(callback) {}

    /// Once the callback has thrown, this throws the same in every thread, so that all of them stop.
    void report(const Progress& progress) {
        if (!callback_) return;
        if (cancelled_.load(std::memory_order_acquire)) std::rethrow_exception(cancellation_);
        if (std::this_thread::get_id() != owner_ || since_last_.seconds() < 0.1) return;
        since_last_ = {};
        try {
            callback_(progress);
        } catch (...) {
            cancellation_ = std::current_exception();
            cancelled_.store(true, std::memory_order_release);
            throw;
        }
    }

  private:
    const ProgressCallback& callback_;
    std::thread::id owner_ = std::this_thread::get_id();
    Stopwatch since_last_;
    std::atomic<bool> cancelled_ = false;
    std::exception_ptr cancellation_;
};

}  // namespace cavity

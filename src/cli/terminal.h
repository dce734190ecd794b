#pragma once

#include <string>
#include <string_view>

#include "cavity/base/progress.h"

namespace cavity::cli {

/// Clears the progress line, if one is shown. It is safe in a signal handler.
void wipe_progress();

/// Prints "cavity: message" on standard error.
void print_message(std::string_view message);

/// A progress bar, with a rate and the time left, on standard error, if that is a terminal. It is wiped when
/// the object goes.
class ProgressLine {
  public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    /// Valid while this object lives.
    ProgressCallback callback();

  private:
    // The rate is measured from the first report of a count.
    std::string unit_;
    double first_done_ = 0, last_done_ = 0;
    Stopwatch since_first_;
};

}  // namespace cavity::cli

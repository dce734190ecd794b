#pragma once

#include <string_view>

#include "cavity/base/progress.h"

namespace cavity::cli {

/// Prints "cavity: message" on standard error.
void print_message(std::string_view message);

/// One line of progress on standard error, if that is a terminal. It is wiped when the object goes.
class ProgressLine {
  public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine();

    /// Valid while this object lives.
    ProgressCallback callback();

  private:
    bool shown_ = false;
};

}  // namespace cavity::cli

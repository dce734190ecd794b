#pragma once

#include <cstdint>

#include "cavity/base/function_ref.h"

namespace cavity::matching {

/// Calls a function once in every few thousand steps of work.
class Poller {
  public:
    explicit Poller(FunctionRef<void()> poll) : poll_(poll) {}

    void step() {
        if (++steps_ % kStepsPerPoll == 0) poll_();
    }

  private:
    static constexpr uint32_t kStepsPerPoll = 4096;

    FunctionRef<void()> poll_;
    uint32_t steps_ = 0;
};

}  // namespace cavity::matching

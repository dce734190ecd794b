#pragma once

#include "cavity/base/budget.h"
#include "cavity/base/work_meter.h"

namespace cavity {

/// Lets the table algebra report progress, and be cancelled, through a budget. It counts no work.
class Heartbeat {
  public:
    explicit Heartbeat(Budget& budget) : callback_([&budget](const Progress&) { budget.spend(0); }) {}
    WorkMeter& meter() { return meter_; }

  private:
    ProgressCallback callback_;
    WorkMeter meter_{callback_};
};

}  // namespace cavity

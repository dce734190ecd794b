#include "cavity/base/work_meter.h"

#include "cavity/base/fail.h"

namespace cavity {

void WorkMeter::expect(std::string_view unit, double total) {
    unit_ = unit;
    total_ = total;
    done_ = 0;
}

void WorkMeter::add(double work) {
    if (stopped_) std::rethrow_exception(reason_);
    if (time_limit_ && stopwatch_.seconds() > *time_limit_) {
        fail<LimitError>("an exact answer was not ready within the time limit");
    }
    const double done = done_ += work;
    try {
        reporter_.report({unit_, total_ > 0 ? std::min(done, total_) : done, total_});
    } catch (...) {
        reason_ = std::current_exception();
        stopped_ = true;
        throw;
    }
}

}  // namespace cavity

#include "cavity/base/budget.h"

#include <algorithm>

namespace cavity {

Budget::Budget(std::optional<double> time_limit, double counted_seconds, ProgressCallback progress)
    : timed_(time_limit.has_value()),
      seconds_(time_limit.value_or(counted_seconds)),
      progress_(std::move(progress)) {}

Budget::Budget(Budget& whole, double share)
    : whole_(&whole), timed_(whole.timed_), seconds_(share * std::max(whole.seconds_left(), 0.0)) {}

bool Budget::spend(double work) {
    work_ += static_cast<uint64_t>(std::clamp(work, 0.0, 0x1p60));
    if (whole_)
        whole_->spend(work);
    else if (progress_)
        reporter_.report({"seconds", std::min(seconds_spent(), seconds_), seconds_});
    return !exhausted();
}

double Budget::seconds_spent() const {
    return timed_ ? stopwatch_.seconds() : static_cast<double>(work_) / kWorkPerSecond;
}

}  // namespace cavity

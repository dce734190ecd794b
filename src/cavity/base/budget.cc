#include "cavity/base/budget.h"

#include <algorithm>

#include "cavity/base/fail.h"

namespace cavity {

Budget::Budget(std::optional<double> time_limit, double counted_seconds, ProgressCallback progress,
               bool is_all_or_nothing)
    : timed_(time_limit.has_value()),
      is_all_or_nothing_(is_all_or_nothing),
      seconds_(time_limit.value_or(counted_seconds)),
      progress_(std::move(progress)) {}

Budget::Budget(Budget& whole, double share)
    : whole_(&whole), timed_(whole.timed_), seconds_(share * std::max(whole.seconds_left(), 0.0)) {}

bool Budget::spend(double work) {
    work_ += static_cast<uint64_t>(std::clamp(work, 0.0, 0x1p60));
    if (whole_)
        whole_->spend(work);
    else if (progress_)
        reporter_.report(
            {"seconds", std::min(seconds_spent(), seconds_), seconds_ < HUGE_VAL ? seconds_ : 0});
    return !exhausted();
}

void Budget::expect(std::string_view unit, double total) {
    unit_ = unit;
    total_steps_ = total;
    steps_ = 0;
}

void Budget::advance(double steps) {
    if (!is_all_or_nothing_) return void(spend(0));
    if (timed_ && exhausted()) fail<LimitError>("an exact answer was not ready within the time limit");
    const double done = steps_ += steps;
    reporter_.report({unit_, total_steps_ > 0 ? std::min(done, total_steps_) : done, total_steps_});
}

void Budget::fail_during(std::string_view activity) {
    fail<LimitError>("{} did not finish within the limit on time or work", activity);
}

double Budget::seconds_spent() const {
    return timed_ ? stopwatch_.seconds() : static_cast<double>(work_) / kWorkPerSecond;
}

}  // namespace cavity

#pragma once

#include "cavity/base/budget.h"
#include "cavity/base/error.h"

namespace cavity {

/// Spends a budget on a search for regions, which is of no use until it is finished.
class SearchMeter {
  public:
    explicit SearchMeter(Budget& budget) : budget_(budget) {}

    void spend(double work) {
        unreported_ += work;
        if (unreported_ > kWorkBetweenChecks && !budget_.spend(std::exchange(unreported_, 0)))
            throw LimitError("the regions were not found within the limit on time or work");
    }

  private:
    static constexpr double kWorkBetweenChecks = 1e5;

    Budget& budget_;
    double unreported_ = 0;
};

}  // namespace cavity

#pragma once

#include <cmath>
#include <utility>

namespace cavity {

/// The logarithm of a product of very many non-negative numbers. Most factors cost only a multiplication.
class LogProduct {
  public:
    void multiply(double factor) {
        if (!is_moderate(factor)) return add_log(std::log(factor));
        pending_ *= factor;
        if (!is_moderate(pending_)) add_log(std::log(std::exchange(pending_, 1)));
    }
    void add_log(double log_factor) { log_ += log_factor; }

    double log() const { return static_cast<double>(log_ + std::log(pending_)); }

  private:
    static bool is_moderate(double x) { return x > 1e-100 && x < 1e100; }

    long double log_ = 0;
    double pending_ = 1;
};

}  // namespace cavity

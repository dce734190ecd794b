#pragma once

#include <algorithm>

#include "cavity/glm/iteration.h"

namespace cavity::glm {

/// Raises the damping when the iteration blows up, oscillates or stops making progress.
class AdaptiveDamping {
  public:
    /// Only a convex problem is expected to progress steadily, so a non-convex one gets far more patience.
    AdaptiveDamping(std::optional<double> fixed, bool is_convex)
        : step_(1 - fixed.value_or(is_convex ? 0 : 0.1)), is_fixed_(fixed), patience_(is_convex ? 10 : 300) {}

    Damping value() const { return {1 - step_, 1 - step_}; }

    /// Multiplies 1 - damping by `factor`. Returns false if the damping is fixed or at its maximum.
    bool raise(double factor) {
        if (is_fixed_ || step_ <= kLeastStep) return false;
        step_ = std::max(step_ * factor, kLeastStep);
        least_change_ = kInfinity;
        waited_ = swings_ = 0;
        return true;
    }

    void observe(double change, bool oscillates) {
        swings_ = oscillates ? swings_ + 1 : 0;
        waited_ = change < 0.9 * least_change_ ? 0 : waited_ + 1;
        if (waited_ == 0) least_change_ = change;
        // A small change that does not fall is mostly a slow drift, which heavy damping would only slow
        // further.
        const bool is_stuck = waited_ * squared(step_) > patience_ && (change > 0.03 || step_ > 0.6);
        if (swings_ >= 3 || is_stuck) raise(0.75);
    }

  private:
    static constexpr double kLeastStep = 0.02;

    double step_;  ///< 1 - damping.
    bool is_fixed_;
    size_t patience_;
    double least_change_ = kInfinity;
    size_t waited_ = 0, swings_ = 0;
};

}  // namespace cavity::glm

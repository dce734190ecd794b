#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace cavity {

/// Notices when the residuals of an iteration have stopped falling.
class StallWatch {
  public:
    /// True when a window of sweeps ends whose worst residual is hardly below that of the window before.
    /// Windows are longer under heavy damping, which slows every change.
    bool has_stalled(double residual, double damping) {
        worst_ = std::max(worst_, residual);
        if (++sweeps_ < kWindow / (1 - damping)) return false;
        const bool stalled = worst_ > kLeastFall * earlier_worst_;
        earlier_worst_ = stalled ? HUGE_VAL : worst_;
        worst_ = 0;
        sweeps_ = 0;
        return stalled;
    }

  private:
    static constexpr double kWindow = 16;
    static constexpr double kLeastFall = 0.8;

    size_t sweeps_ = 0;
    double worst_ = 0;
    double earlier_worst_ = HUGE_VAL;
};

}  // namespace cavity

#pragma once

#include <array>
#include <cmath>
#include <cstddef>

namespace cavity::loopy {

/// Decides from the residuals alone how hard to steady an iteration.
///
/// It compares windows of sweeps that double in length. Even a residual that falls like 1/t halves from one
/// to the next, so only an iteration that has really stopped improving moves on to the next remedy.
class OscillationControl {
  public:
    struct Remedy {
        double damping;
        bool double_loop;
        size_t first_window;
    };
    static constexpr std::array<Remedy, 4> kRemedies = {
        {{0, false, 8}, {0.5, false, 80}, {0.85, false, 200}, {0.2, true, 1000}}};

    const Remedy& remedy() const { return kRemedies[level_]; }
    /// The next remedy, if there is one.
    const Remedy* stronger() const {
        return level_ + 1 < kRemedies.size() ? &kRemedies[level_ + 1] : nullptr;
    }

    /// Takes the sum of one sweep's residuals. True when it ends a window that was hardly better than the one
    /// before.
    bool has_stalled(double residual) {
        sum_ += residual;
        if (++sweeps_ < window_) return false;
        const double mean = sum_ / window_;
        const bool stalled = mean > kLeastFall * earlier_mean_;
        earlier_mean_ = mean;
        sum_ = sweeps_ = 0;
        window_ *= 2;
        return stalled;
    }

    void strengthen() {
        window_ = kRemedies[++level_].first_window;
        earlier_mean_ = HUGE_VAL;
    }

  private:
    static constexpr double kLeastFall = 0.75;

    size_t level_ = 0;
    size_t window_ = kRemedies[0].first_window;
    size_t sweeps_ = 0;
    double sum_ = 0;
    double earlier_mean_ = HUGE_VAL;
};

}  // namespace cavity::loopy

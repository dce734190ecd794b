#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "cavity/base/device.h"
#include "cavity/base/progress.h"
#include "cavity/simulate/error_rates.h"

namespace cavity {

/// A simulation with gaps has a point for each whole number of nats up to this.
constexpr uint64_t kLargestMinGap = 40;

/// The counts over consecutive frames. They are also kept after each error, so that a run can end there.
struct Trace {
    std::vector<Counts> at_errors;
    Counts total;
    /// If the experiment has gaps: each frame's own counts, and its gap in whole nats.
    std::vector<std::pair<Counts, uint64_t>> by_gap;

    void add_frame(bool is_error, uint64_t bit_errors, bool valid, uint64_t iterations) {
        total = total + Counts{1, is_error, bit_errors, !valid, iterations};
        if (is_error) at_errors.push_back(total);
    }
    void add_frame(bool is_error, uint64_t bit_errors, bool valid, uint64_t iterations, double gap) {
        add_frame(is_error, bit_errors, valid, iterations);
        by_gap.emplace_back(Counts{1, is_error, bit_errors, !valid, iterations},
                            std::min<double>(gap, kLargestMinGap));
    }
};

/// Consecutive frames at one level of noise.
struct FrameRange {
    double level = 0;
    uint64_t first = 0;
    uint64_t count = 0;
};

/// A source of frames. Frame i depends on (seed, level, i) alone, so any thread or machine may run any range.
class Experiment {
  public:
    virtual ~Experiment() = default;

    const Setting& setting() const { return setting_; }
    /// Where its sweeps run. The counts do not depend on this, so it is no part of the setting.
    Device device() const { return device_; }
    /// Throws `InputError` for a level that the channel does not have.
    virtual void check_level(double level) const = 0;
    /// The fewest frames that are worth a call.
    virtual size_t least_range() const = 0;
    /// May be called from several threads at once. `poll` is called often, and cancels by throwing.
    virtual Trace run(const FrameRange& range, const ProgressCallback& poll) const = 0;

  protected:
    /// The Philox key of a level; a frame's number is its stream.
    uint64_t key_of(double level) const;

    Setting setting_;
    Device device_ = Device::cpu;
};

}  // namespace cavity

#pragma once

#include <cstdint>
#include <vector>

namespace cavity {

struct Counts {
    uint64_t frames = 0;
    uint64_t frame_errors = 0;  ///< Frames with a wrong message bit, or shots with a wrong observable.
    uint64_t bit_errors = 0;
    uint64_t invalid = 0;  ///< Frames on which the decoder knew that it had failed.
    uint64_t iterations = 0;

    Counts operator+(const Counts& more) const {
        return {frames + more.frames, frame_errors + more.frame_errors, bit_errors + more.bit_errors,
                invalid + more.invalid, iterations + more.iterations};
    }
    bool operator==(const Counts&) const = default;
};

/// The counts over consecutive frames, with their state after each error, where a run may stop.
struct Trace {
    std::vector<Counts> at_errors;
    Counts total;

    void add_frame(bool is_error, uint64_t bit_errors, bool valid, uint64_t iterations) {
        total = total + Counts{1, is_error, bit_errors, !valid, iterations};
        if (is_error) at_errors.push_back(total);
    }
};

struct Interval {
    double low, high;
};

/// Clopper and Pearson's 95% interval. It also covers a run that stopped at a given number of errors.
Interval error_rate_interval(uint64_t errors, uint64_t frames);

}  // namespace cavity

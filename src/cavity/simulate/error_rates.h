#pragma once

#include <cstdint>
#include <string>
#include <string_view>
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

struct Interval {
    double low, high;
};

/// Clopper and Pearson's 95% interval. It also covers a run that stopped at a given number of errors.
Interval error_rate_interval(uint64_t errors, uint64_t frames);

inline constexpr const char* kPostSelectedChannel = "post-selected-dem";

/// What was simulated. Counts may be added only where all of this, the name aside, is equal.
struct Setting {
    std::string name;         ///< What the user called the code or the error model.
    std::string fingerprint;  ///< A hash of its contents.
    uint64_t k = 0;           ///< Message bits, or observables.
    uint64_t n = 0;           ///< Bits sent, or detectors.
    std::string channel;      ///< "dem" for an error model, and `kPostSelectedChannel` with gaps.
    std::string modulation;
    std::string messages;  ///< "random" or "zero".
    std::string decoder;
    uint64_t seed = 0;
    uint64_t blocks = 0;  ///< The number of fades in a frame, under block fading.

    /// Calls `visit(key, member)` for each field that this setting's channel has. `visit` may fill them in.
    void describe(auto&& visit) const {
        visit("code", &Setting::name);
        visit("k", &Setting::k);
        visit("n", &Setting::n);
        visit("fingerprint", &Setting::fingerprint);
        visit("channel", &Setting::channel);
        if (channel == "block-fading") visit("blocks", &Setting::blocks);
        visit("modulation", &Setting::modulation);
        visit("messages", &Setting::messages);
        visit("decoder", &Setting::decoder);
        visit("seed", &Setting::seed);
    }
    /// "ebn0_db" or "channel_p"; empty for an error model, whose one point has the level 0. With gaps
    /// it is "min_gap": each point then counts the shots of one run whose gap is at least its level.
    std::string_view level_name() const;
    bool has_gaps() const { return channel == kPostSelectedChannel; }
};

/// The counts of frames 0 to `counts.frames` - 1 at one level of noise.
struct ErrorRatePoint {
    double level = 0;
    Counts counts;
    double seconds = 0;

    /// Calls `visit(key, value)` for each figure that is reported, for `k` bits a frame. A rate over no
    /// frames is NaN.
    void report(uint64_t k, auto&& visit) const {
        const auto frames = static_cast<double>(counts.frames);
        const Interval interval = error_rate_interval(counts.frame_errors, counts.frames);
        visit("frames", counts.frames);
        visit("frame_errors", counts.frame_errors);
        visit("fer", counts.frame_errors / frames);
        visit("fer_low", interval.low);
        visit("fer_high", interval.high);
        visit("bit_errors", counts.bit_errors);
        visit("ber", counts.bit_errors / frames / k);
        visit("invalid", counts.invalid);
        visit("iterations", counts.iterations / frames);
        visit("seconds", seconds);
    }
};

struct ErrorRates {
    Setting setting;
    std::vector<ErrorRatePoint> points;
    bool interrupted = false;  ///< Cancelled before its stopping rule was met.
};

}  // namespace cavity

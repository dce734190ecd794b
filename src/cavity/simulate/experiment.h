#pragma once

#include <optional>
#include <string>

#include "cavity/base/progress.h"
#include "cavity/simulate/counts.h"

namespace cavity {

/// What was simulated. Counts may be added only where all of this, the name aside, is equal.
struct Setting {
    std::string name;         ///< What the user called the code or the error model.
    std::string fingerprint;  ///< A hash of its contents.
    uint64_t k = 0;           ///< Message bits, or observables.
    uint64_t n = 0;           ///< Bits sent, or detectors.
    std::string channel;      ///< "dem" for an error model.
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
    /// "ebn0_db" or "channel_p"; empty for an error model, whose one point has the level 0.
    std::string_view level_name() const;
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
};

/// A short hash of numbers, the same on every machine.
class Fingerprint {
  public:
    void add(uint64_t number);
    std::string text() const;

  private:
    uint64_t state_ = 0;
};

}  // namespace cavity

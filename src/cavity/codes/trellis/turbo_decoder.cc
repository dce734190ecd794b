#include "cavity/codes/trellis/turbo_decoder.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/codes/llr_range.h"
#include "cavity/codes/trellis/llr_gain.h"
#include "cavity/codes/trellis/trellis_options.h"
#include "cavity/codes/trellis/turbo_lanes.h"

namespace cavity {

namespace {

/// Shorter windows decode as well, but spend more of their time warming up.
constexpr size_t kShortestWindow = 64;
/// A frame stops once every |LLR| reaches `kSettled` in a pass that overturned no bit, or `kCertain` in any
/// pass if its LLRs are not too strong to be believed. At half these sizes, some frames stop on errors that
/// the next pass would have mended.
constexpr float kSettled = 5, kCertain = 14;
/// A frame that is out of iterations is still valid if its last pass overturned no bit and left none below
/// this.
constexpr float kUndecided = 2;
/// The linear correction makes extrinsic LLRs a little too large, and plain max much more so.
constexpr float kLinearScale = 0.95F, kMaxLogScale = 0.75F;
/// Above this strength, nearly every LLR is so large that its size is lost.
constexpr float kSaturatedStrength = 0.99F;
/// Float LLRs of up to this typical octave have room below their limit.
constexpr int kHighestExactOctave = 5;

/// Depends on k alone, so that results do not depend on the batch or the processor.
size_t window_count(size_t k) {
    size_t windows = kTurboLanes;
    while (windows > 1 && (k / 2 % windows != 0 || k / windows < kShortestWindow)) windows /= 2;
    return windows;
}

template <typename T>
class TurboDecoder final : public FrameDecoder {
    static constexpr bool kExact = std::is_floating_point_v<T>;

  public:
    TurboDecoder(const TurboCode& code, const DecodingOptions& options, bool max_log)
        : k_(code.k()),
          n_(code.n()),
          max_iter_(options.max_iter.value_or(8)),
          early_stop_(options.early_stop),
          max_log_(max_log),
          scale_(max_log ? static_cast<float>(options.scaling.value_or(kMaxLogScale)) : kLinearScale),
          lanes_(code, kExact ? 1 : window_count(k_), max_log),
          staged_(n_),
          rounded_(kExact ? n_ : 0) {}

    std::string description() const override {
        const std::string rule = kExact     ? "log-MAP, float32"
                                 : max_log_ ? fmt::format("scaled max-log-MAP ({}), int16", scale_)
                                            : "linear log-MAP, int16";
        return fmt::format("turbo {}, {} iterations", rule, max_iter_);
    }

    /// Several frames for each slot, so that few lanes idle while the slowest finish, and most frames
    /// are fetched during the one before.
    size_t full_batch() const override { return lanes_.slots() * (kExact ? 2 : 8); }

    bool refuses_nan() const override { return true; }

    void decode(std::span<const float> llrs, const DecodedFrames& out) override {
        llrs_ = llrs;
        const size_t frames = llrs.size() / n_;
        slots_ = {};
        size_t fetched = 0;  // LLRs that have been asked into the cache.
        for (size_t next = 0;;) {
            for (size_t slot = 0; slot < lanes_.slots(); ++slot) {
                if (slots_[slot].state == State::idle && next < frames) begin(slot, next++);
                if (slots_[slot].state == State::to_retry) load(slot, State::second_try, stage(slots_[slot]));
            }
            if (busy_slots() == 0) return;
            if (kExact && out.poll) out.poll();
            for (size_t decoder = 0; decoder < 2; ++decoder) {
                const size_t busy = busy_slots();
                if (busy == 0) break;
                const size_t wanted = std::min(next + lanes_.slots(), frames) * n_;
                fetched = std::max(fetched, next * n_);
                fetched = wanted - lanes_.pass(decoder, busy, llrs.first(wanted).subspan(fetched)).size();
                for (size_t slot = 0; slot < busy; ++slot) review(slot, out);
            }
        }
    }

  private:
    enum class State : unsigned char { idle, first_try, to_retry, second_try };
    struct Slot {
        State state = State::idle;
        size_t frame = 0;
        uint32_t passes = 0;
        double gain = 1;
        float face_strength = 0;  ///< Without the gain.
        bool is_overconfident = false;

        bool is_busy() const { return state == State::first_try || state == State::second_try; }
    };

    size_t busy_slots() const {
        size_t count = lanes_.slots();
        while (count > 0 && !slots_[count - 1].is_busy()) --count;
        return count;
    }

    std::span<const float> llrs_of(size_t frame) const { return llrs_.subspan(frame * n_, n_); }

    /// Leaves the frame times its gain in `staged_`, and returns the strength of that.
    float stage(const Slot& slot) {
        const std::span<const float> llrs = llrs_of(slot.frame);
        if constexpr (kExact) {
            static constexpr float kLimit = TurboRange<T>::kChannel;
            std::ranges::transform(llrs, staged_.begin(), [gain = static_cast<float>(slot.gain)](float llr) {
                return std::clamp(gain * llr, -kLimit, kLimit);
            });
            return quantise_llrs(llrs, slot.gain, rounded_.data());
        } else {
            return quantise_llrs(llrs, slot.gain, staged_.data());
        }
    }

    double fitting_gain(size_t frame) const {
        return kExact ? gain_into_range(llrs_of(frame), kHighestExactOctave) : waterfall_gain(llrs_of(frame));
    }

    void begin(size_t index, size_t frame) {
        Slot& slot = slots_[index] = {.frame = frame};
        slot.face_strength = stage(slot);
        if (std::isnan(slot.face_strength)) fail("an LLR is NaN; an unknown bit has the LLR 0");
        if (!is_plausible_strength(slot.face_strength)) slot.gain = fitting_gain(frame);
        load(index, State::first_try, slot.gain == 1 ? slot.face_strength : stage(slot));
    }

    /// A frame that failed at face value may have a wrong scale, and one that stayed unsure with a gain may
    /// have been truly strong in parts. Where the two readings differ much, the other one gets its turn.
    void plan_retry(Slot& slot) const {
        if (slot.face_strength > kSaturatedStrength) return;
        const double gain = slot.gain == 1 ? fitting_gain(slot.frame) : 1;
        if (std::max(gain / slot.gain, slot.gain / gain) > 1.5) slot = {State::to_retry, slot.frame, 0, gain};
    }

    void load(size_t index, State state, float strength) {
        slots_[index].state = state;
        slots_[index].is_overconfident = strength > kMostPlausibleStrength;
        lanes_.load(index, staged_.data());
        lanes_.set_scale(index, scale_);
    }

    void review(size_t index, const DecodedFrames& out) {
        Slot& slot = slots_[index];
        if (!slot.is_busy()) return;
        const auto [least, changed] = lanes_.confidence(index);
        const bool agreed = ++slot.passes > 1 && !changed;
        const bool settled = agreed ? least >= kSettled : least >= kCertain && !slot.is_overconfident;
        // Scaling protects the passes that follow. The last one decides better without it.
        if (slot.passes + 1 == 2 * max_iter_) lanes_.set_scale(index, 1);
        if (slot.passes < 2 * max_iter_ && !(early_stop_ && settled)) return;
        const bool valid = settled || (agreed && least > kUndecided);
        const bool is_first = slot.state == State::first_try;
        if (is_first || valid) write(index, valid, out);
        slot.state = State::idle;
        if (is_first && !(slot.gain == 1 ? valid : settled)) plan_retry(slot);
    }

    void write(size_t index, bool valid, const DecodedFrames& out) {
        const Slot& slot = slots_[index];
        const std::span posteriors(staged_.data(), k_);
        lanes_.read(index, posteriors.data());
        const double unit = std::min<double>(1 / (slot.gain * TurboRange<T>::kUnitsPerNat), FLT_MAX);
        read_posteriors(posteriors, static_cast<float>(unit), &out.bits[slot.frame * k_],
                        out.llrs.empty() ? nullptr : &out.llrs[slot.frame * k_]);
        out.valid[slot.frame] = valid;
        out.iterations[slot.frame] = (slot.passes + 1) / 2;
    }

    size_t k_, n_;
    uint32_t max_iter_;
    bool early_stop_, max_log_;
    float scale_;
    TurboLanes<T> lanes_;
    Buffer<T> staged_;
    Buffer<int16_t> rounded_;  ///< Float only: what measuring a strength leaves behind.
    std::span<const float> llrs_;
    std::array<Slot, kTurboLanes> slots_;
};

}  // namespace

std::unique_ptr<FrameDecoder> make_turbo_decoder(const TurboCode& code, const DecodingOptions& options) {
    using enum DecodingMethod;
    check_trellis_options("turbo", options, {log_map, max_log_map});
    if (options.max_iter > kMaxTurboIterations) {
        fail<LimitError>("a turbo decoder runs at most {} iterations, not {}", kMaxTurboIterations,
                         *options.max_iter);
    }
    if (options.method == log_map) {
        if (options.scaling) fail("scaling is for max-log-map, not log-map");
        return std::make_unique<TurboDecoder<float>>(code, options, false);
    }
    const bool max_log = options.method == max_log_map || options.scaling.has_value();
    return std::make_unique<TurboDecoder<int16_t>>(code, options, max_log);
}

}  // namespace cavity

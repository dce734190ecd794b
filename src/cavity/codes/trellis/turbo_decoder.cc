#include "cavity/codes/trellis/turbo_decoder.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <optional>

#include "cavity/base/fail.h"
#include "cavity/codes/attempts.h"
#include "cavity/codes/trellis/trellis_options.h"
#include "cavity/codes/trellis/turbo_lanes.h"

namespace cavity::codes {

namespace {

/// The fewest steps in a window. Shorter ones decode as well, but spend more of their time warming up.
constexpr size_t kShortestWindow = 64;
/// A frame stops once every |LLR|, in nats, reaches `kSettled` in a pass that overturned no bit, or
/// `kCertain` in any pass unless its claim is `Claim::easy`. At half these sizes, some frames stop on errors
/// that the next pass would have corrected.
constexpr float kSettled = 5, kCertain = 14;
/// A frame that is out of iterations is still valid if its last pass overturned no bit and left every |LLR|
/// above this many nats.
constexpr float kUndecided = 2;
/// Factors on extrinsic LLRs, which the linear correction inflates a little, and max-log much more.
constexpr float kLinearScale = 0.95F, kMaxLogScale = 0.75F;
/// Posteriors that overturn systematic LLRs of this many nats show that the LLRs are too large (see
/// `refutes`). That is first tested after pass `kExaminedPass`, by which it has begun to show.
constexpr float kSureSystematic = 16;
constexpr uint32_t kExaminedPass = 2;
/// Frames of a lower `sensitivity` are faded in parts or heavily punctured, and lose more than 0.1 dB to the
/// linear correction and the windows. Rayleigh fading and 64-QAM lie just above it.
constexpr double kLeastInt16Sensitivity = 0.16;
/// The gains not worth a second attempt. Exact log-MAP rescales only LLRs so large that its clipping would
/// turn them into hard decisions.
constexpr IdleGains kIdleInt16Gains = {1 / 1.5, 1.5}, kIdleExactGains = {.least = 1 / 64.0};
/// By this iteration, the posteriors of a hopeless frame have settled.
constexpr uint32_t kBriefIterations = 2;

/// Depends on k alone, so that results do not depend on the batch or the processor.
size_t window_count(size_t k) {
    size_t windows = kTurboLanes;
    while (windows > 1 && (k / 2 % windows != 0 || k / windows < kShortestWindow)) windows /= 2;
    return windows;
}

struct TurboSettings {
    uint32_t max_iter;
    bool early_stop, max_log;
    float scale;  ///< On extrinsic LLRs in int16.
};

template <typename T>
class TurboPasser final : public MessagePasser {
    static constexpr bool kExact = std::is_floating_point_v<T>;

  public:
    TurboPasser(const TurboCode& code, const TurboSettings& settings)
        : code_(code),
          k_(code.k()),
          n_(code.n()),
          windows_(kExact ? 1 : window_count(k_)),
          settings_(settings),
          staged_(n_) {}

    /// A batch has several frames for each slot, so that few lanes idle while the slowest finish, and most
    /// frames are prefetched while the one before is decoded.
    size_t full_batch() const override { return kTurboLanes / windows_ * (kExact ? 2 : 8); }

    void run(const Round& round) override {
        if (!lanes_) lanes_.emplace(code_, windows_, settings_.max_log);
        slots_ = {};
        size_t fetched = 0;  // The LLRs prefetched so far.
        for (std::span<Attempt> waiting = round.attempts;;) {
            for (size_t slot = 0; slot < lanes_->slots() && !waiting.empty(); ++slot) {
                if (slots_[slot].attempt != nullptr) continue;
                begin(slot, waiting.front(), round);
                waiting = waiting.subspan(1);
            }
            if (busy_slots() == 0) return;
            if (kExact && round.out.poll) round.out.poll();
            const size_t next = waiting.empty() ? round.llrs.size() : waiting.front().frame * n_;
            const size_t wanted = std::min(next + lanes_->slots() * n_, round.llrs.size());
            for (size_t decoder = 0; decoder < 2; ++decoder) {
                const size_t busy = busy_slots();
                if (busy == 0) break;
                fetched = std::max(fetched, next);
                fetched =
                    wanted - lanes_->pass(decoder, busy, round.llrs.first(wanted).subspan(fetched)).size();
                for (size_t slot = 0; slot < busy; ++slot) review(slot, round);
            }
        }
    }

  private:
    struct Slot {
        Attempt* attempt = nullptr;  ///< Null if the slot is idle.
        uint32_t passes = 0, max_passes = 0;
    };

    size_t busy_slots() const {
        size_t count = lanes_->slots();
        while (count > 0 && slots_[count - 1].attempt == nullptr) --count;
        return count;
    }

    void begin(size_t index, Attempt& attempt, const Round& round) {
        if (!store_llrs(round.begin(attempt), staged_.data()))
            fail("an LLR is NaN; an unknown bit has the LLR 0");
        const bool is_brief = attempt.is_brief && settings_.early_stop;
        const uint32_t iterations =
            is_brief ? std::min(settings_.max_iter, kBriefIterations) : settings_.max_iter;
        slots_[index] = {.attempt = &attempt, .max_passes = 2 * iterations};
        lanes_->load(index, staged_.data());
        lanes_->set_scale(index, settings_.scale);
    }

    void review(size_t index, const Round& round) {
        Slot& slot = slots_[index];
        if (slot.attempt == nullptr) return;
        Attempt& attempt = *slot.attempt;
        const auto [least, changed] = lanes_->confidence(index);
        const bool agreed = ++slot.passes > 1 && !changed;
        const bool settled = agreed ? least >= kSettled : least >= kCertain && attempt.claim != Claim::easy;
        // Scaling protects the passes that follow. The last one decides better without it.
        if (slot.passes + 1 == slot.max_passes) lanes_->set_scale(index, 1);
        const bool ends = slot.passes == slot.max_passes || (settings_.early_stop && settled);
        if (!ends && !(attempt.is_watched && slot.passes == kExaminedPass)) return;

        const std::span<const T> posteriors(staged_.data(), k_);
        lanes_->read(index, staged_.data());
        const auto overturns = [&](float nats) {
            return refutes(posteriors, &round.llrs[attempt.frame * n_], 3,
                           static_cast<float>(nats / attempt.gain));
        };
        const bool is_refuted = attempt.is_watched && overturns(kSureSystematic);
        if (!ends && !is_refuted) return;
        const bool is_decoded = !is_refuted && (settled || (agreed && least > kUndecided));
        attempt.outcome = is_refuted ? Outcome::refuted : is_decoded ? Outcome::decoded : Outcome::failed;
        // Validity rests on the posteriors' sizes, which say little if the LLRs' sizes were false.
        const bool valid = is_decoded && !(attempt.is_overstated && overturns(kSettled));
        if (is_decoded || attempt.stands) write(slot, posteriors, valid, round.out);
        slot.attempt = nullptr;
    }

    void write(const Slot& slot, std::span<const T> posteriors, bool valid, const DecodedFrames& out) const {
        const Attempt& attempt = *slot.attempt;
        const size_t frame = attempt.frame;
        const double unit = std::min<double>(1 / (attempt.gain * TurboRange<T>::kUnitsPerNat), FLT_MAX);
        read_posteriors(posteriors, static_cast<float>(unit), &out.bits[frame * k_],
                        out.llrs.empty() ? nullptr : &out.llrs[frame * k_]);
        out.valid[frame] = valid;
        out.iterations[frame] = valid ? (slot.passes + 1) / 2 : settings_.max_iter;
    }

    const TurboCode& code_;
    size_t k_, n_, windows_;
    TurboSettings settings_;
    std::optional<TurboLanes<T>> lanes_;
    Buffer<T> staged_;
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
    const bool exact = options.method == log_map;
    if (exact && options.scaling) fail("scaling is for max-log-map, not log-map");
    const bool max_log = options.method == max_log_map || options.scaling.has_value();
    const TurboSettings settings{
        .max_iter = options.max_iter.value_or(8),
        .early_stop = options.early_stop,
        .max_log = max_log,
        .scale = max_log ? static_cast<float>(options.scaling.value_or(kMaxLogScale)) : kLinearScale};
    const std::string rule = exact     ? "log-MAP, float32"
                             : max_log ? fmt::format("scaled max-log-MAP ({}), int16", settings.scale)
                                       : "linear log-MAP, int16";
    IterativeDecoderParts parts{
        .description = fmt::format("turbo {}, {} iterations", rule, settings.max_iter),
        .k = code.k(),
        .n = code.n(),
        .idle_gains = exact ? kIdleExactGains : kIdleInt16Gains,
        .least_sensitivity = kLeastInt16Sensitivity,
        .overstated_size = kUndecided};
    if (!exact) parts.narrow = std::make_unique<TurboPasser<int16_t>>(code, settings);
    if (!max_log) parts.wide = std::make_unique<TurboPasser<float>>(code, settings);
    return make_iterative_decoder(std::move(parts));
}

}  // namespace cavity::codes

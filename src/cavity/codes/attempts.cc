#include "cavity/codes/attempts.h"

#include <algorithm>
#include <cfloat>
#include <optional>
#include <vector>

#include "cavity/base/buffer.h"
#include "cavity/base/fail.h"
#include "cavity/codes/llr_range.h"

namespace cavity::codes {

namespace {

/// A hopeless frame is rescaled on its first attempt only if its waterfall gain is above this.
constexpr double kLargestHarmlessGain = 1.3;
/// Correctly scaled LLRs have a larger waterfall gain only in a fade 24 dB below the waterfall.
constexpr double kLargestGainOfAFade = 16;
/// A `weak_size` below this many nats counts as erased. Even Rayleigh fading stays above it in its waterfall.
constexpr double kErasedSize = 0.07;

class IterativeDecoder final : public FrameDecoder {
  public:
    explicit IterativeDecoder(IterativeDecoderParts parts)
        : parts_(std::move(parts)),
          k_(parts_.k),
          n_(parts_.n),
          sums_(parts_.repeats.empty() ? 0 : std::ranges::max(parts_.repeats) + 1) {}

    std::string description() const override { return parts_.description; }
    size_t full_batch() const override { return quickest().full_batch(); }
    bool refuses_nan() const override { return true; }

    void decode(std::span<const float> llrs, const DecodedFrames& out) override {
        const size_t count = llrs.size() / n_;
        if (llrs.size() % n_ != 0) fail("expected {} LLRs a frame, but got {} in all", n_, llrs.size());
        if (out.bits.size() != count * k_ || out.valid.size() != count || out.iterations.size() != count ||
            (!out.llrs.empty() && out.llrs.size() != count * k_)) {
            fail("the results need room for {} frames of {} bits", count, k_);
        }
        batch_ = llrs;
        std::vector<Attempt> first(count), second, third;
        for (size_t frame = 0; frame < count; ++frame) first[frame].frame = frame;
        const auto begin_first = [&](Attempt& attempt) {
            const std::span<const float> heard = heard_in(attempt.frame);
            plan_first(attempt, heard);
            return with_gain(attempt, heard, quickest());
        };
        if (count > 0) quickest().run({first, begin_first, llrs, out});

        for (const Attempt& attempt : first) {
            if (attempt.outcome == Outcome::decoded) continue;
            if (const auto next = plan_second(attempt)) second.push_back(*next);
        }
        retry(quickest(), second, out);

        // The third attempt builds on the first, or on the second if the given scale was refuted or blank.
        for (const Attempt& attempt : second) {
            Attempt& credible = first[attempt.frame];
            const bool is_disbelieved =
                credible.outcome == Outcome::refuted || credible.claim == Claim::blank;
            if (attempt.outcome == Outcome::decoded || is_disbelieved) credible = attempt;
        }
        for (const Attempt& attempt : first) {
            if (attempt.outcome == Outcome::decoded) continue;
            if (const auto next = plan_third(attempt)) third.push_back(*next);
        }
        if (parts_.wide) retry(*parts_.wide, third, out);
    }

  private:
    MessagePasser& quickest() const { return parts_.narrow ? *parts_.narrow : *parts_.wide; }

    void plan_first(Attempt& attempt, std::span<const float> heard) const {
        attempt = Attempt::at_face_value(claim_of(heard, k_), attempt.frame);
        if (parts_.narrow && attempt.may_be_rescaled()) {
            const double gain = waterfall_gain(heard, k_);
            attempt.is_rescaled = gain > kLargestHarmlessGain;
            if (attempt.is_rescaled) attempt.gain = gain;
        }
    }

    std::optional<Attempt> plan_second(const Attempt& first) {
        if (first.is_rescaled) {
            if (first.claim == Claim::blank) return std::nullopt;
            return Attempt{.frame = first.frame, .is_brief = true};
        }
        const bool is_refuted = first.outcome == Outcome::refuted;
        const double gain = waterfall_gain(heard_in(first.frame), k_);
        if (!parts_.idle_gains.contain(gain)) {
            return Attempt{.frame = first.frame, .gain = gain, .is_rescaled = true, .stands = is_refuted};
        }
        // The first attempt was cut short, and there is no better gain.
        if (is_refuted) return Attempt{.frame = first.frame, .claim = first.claim};
        return std::nullopt;
    }

    std::optional<Attempt> plan_third(Attempt failed) {
        if (!parts_.wide) return std::nullopt;
        failed.is_watched = false;
        failed.stands = !failed.is_rescaled;
        const std::span<const float> heard = heard_in(failed.frame);
        if (failed.is_rescaled) {
            const double weak = weak_size(heard, k_);
            // Most hopeless frames are correctly scaled, so they are overstated only if the gain is too large
            // for a fade, or has left their weak LLRs as good as erased.
            failed.is_overstated = failed.claim > Claim::hopeless || failed.gain > kLargestGainOfAFade ||
                                   failed.gain * weak < kErasedSize;
            if (failed.is_overstated) failed.gain = parts_.overstated_size / weak;
            if (failed.is_overstated || failed.outcome == Outcome::trapped) return failed;
        } else if (parts_.narrow && failed.claim > Claim::hopeless) {
            if (failed.outcome == Outcome::trapped || sensitivity(heard) < parts_.least_sensitivity)
                return failed;
        }
        return std::nullopt;
    }

    void retry(MessagePasser& passer, std::span<Attempt> attempts, const DecodedFrames& out) {
        const auto begin = [&](Attempt& attempt) {
            attempt.stands &= out.valid[attempt.frame] == 0;
            return with_gain(attempt, heard_in(attempt.frame), passer);
        };
        if (!attempts.empty()) passer.run({attempts, begin, batch_, out});
    }

    /// A frame's LLRs, with its repeats added up.
    std::span<const float> heard_in(size_t frame) {
        const std::span<const float> llrs = batch_.subspan(frame * n_, n_);
        if (parts_.repeats.empty()) return llrs;
        std::ranges::fill(sums_, 0);
        // The clamp lets opposite infinities cancel.
        for (size_t i = 0; i < n_; ++i) sums_[parts_.repeats[i]] += std::clamp(llrs[i], -FLT_MAX, FLT_MAX);
        return sums_;
    }

    std::span<const float> with_gain(Attempt& attempt, std::span<const float> heard,
                                     const MessagePasser& passer) {
        if (!attempt.is_rescaled && &passer == parts_.wide.get()) attempt.gain = gain_into_range(heard);
        if (attempt.gain == 1) return heard;
        scaled_.resize(heard.size());
        scale_llrs(heard, attempt.gain, scaled_.data());
        return scaled_;
    }

    IterativeDecoderParts parts_;
    size_t k_, n_;
    std::span<const float> batch_;
    Buffer<float> sums_, scaled_;
};

}  // namespace

std::unique_ptr<FrameDecoder> make_iterative_decoder(IterativeDecoderParts parts) {
    return std::make_unique<IterativeDecoder>(std::move(parts));
}

}  // namespace cavity::codes

#pragma once

// When an LDPC decoder looks at a frame, and what it then writes. A processor and a GPU share this.

#include "cavity/codes/attempts.h"
#include "cavity/codes/ldpc/checks.h"

namespace cavity::codes {

struct LdpcSettings {
    LdpcRule rule;
    uint32_t max_iter;
    bool early_stop;

    /// Floats hold nats.
    constexpr float steps_per_nat() const { return rule.type == LlrType::int8 ? rule.steps_per_nat : 1; }
};

/// The sweeps of one attempt on one frame.
struct FrameRun {
    /// Sweeps between tests for saturation. A test at the end is not enough, since a saturated frame's
    /// beliefs often collapse again.
    static constexpr uint32_t kSaturationPeriod = 8;
    /// A frame is saturated when half of its message's int8 beliefs are this large, two thirds of the range.
    static constexpr int8_t kHighBelief = 84;
    /// By this sweep, beliefs have begun to overturn LLRs that are too large.
    static constexpr uint32_t kExaminedSweep = 2;
    /// By this sweep, the beliefs of a hopeless frame have settled.
    static constexpr uint32_t kBriefSweeps = 4;

    static constexpr FrameRun start(const LdpcSettings& settings, const Attempt& attempt) {
        const bool is_narrow = settings.rule.type == LlrType::int8;
        const bool is_brief = attempt.is_brief && settings.early_stop && settings.max_iter > kBriefSweeps;
        return {.max_iter = is_brief ? kBriefSweeps : settings.max_iter,
                .early_stop = settings.early_stop,
                .is_narrow = is_narrow,
                .is_watched = attempt.is_watched && is_narrow};  // Floats clip nothing.
    }

    /// Counts a sweep, and says whether to look at the frame even if it is no codeword.
    constexpr bool advance() {
        ++iterations;
        return iterations == max_iter || is_examined(false) ||
               (is_narrow && iterations % kSaturationPeriod == 0);
    }
    constexpr bool may_stop() const { return early_stop || iterations == max_iter; }
    /// Whether to test the frame's LLRs with `refutes` after this sweep.
    constexpr bool is_examined(bool meets_checks) const {
        return is_watched && (meets_checks || iterations == kExaminedSweep);
    }
    /// Whether the run ends here even if the frame is not decoded.
    constexpr bool is_last() const { return is_refuted || iterations == max_iter; }

    uint32_t max_iter, iterations;
    bool early_stop, is_narrow, is_watched;
    bool is_codeword, is_refuted;  ///< The last look found these.
    bool was_saturated;            ///< Some look found this, in a frame that was not decoded.
};

/// Writes what a look at a frame has found, given the beliefs of its message. Returns whether the run ends.
template <typename T>
bool report_frame(const LdpcSettings& settings, FrameRun& run, std::span<const T> message, Attempt& attempt,
                  const DecodedFrames& out);

/// Starts an attempt, and writes its quantised LLRs to `row`, one for each received bit.
template <typename T>
FrameRun receive_frame(const LdpcSettings& settings, const Round& round, Attempt& attempt, T* row);

}  // namespace cavity::codes

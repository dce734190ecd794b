#include "cavity/codes/ldpc/frame_run.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/codes/ldpc/quantizer.h"
#include "cavity/codes/llr_range.h"

namespace cavity::codes {

namespace {

bool is_saturated(std::span<const int8_t> beliefs) {
    uint32_t high = 0;
    for (const int8_t belief : beliefs)
        high += belief >= FrameRun::kHighBelief || belief <= -FrameRun::kHighBelief;
    return 2 * high > beliefs.size();
}

}  // namespace

template <typename T>
bool report_frame(const LdpcSettings& settings, FrameRun& run, std::span<const T> message, Attempt& attempt,
                  const DecodedFrames& out) {
    const size_t frame = attempt.frame, k = message.size();
    const auto is_decided = [&] { return std::ranges::count(message, 0) == 0; };
    bool valid = false;
    if (attempt.stands ? run.is_codeword || run.is_last() : run.is_codeword && is_decided()) {
        float* llrs = out.llrs.empty() ? nullptr : &out.llrs[frame * k];
        valid =
            read_decisions(message, settings.steps_per_nat(), &out.bits[frame * k], llrs) && run.is_codeword;
        if (llrs != nullptr) scale_llrs({llrs, k}, 1 / attempt.gain, llrs);
        out.valid[frame] = valid;
        out.iterations[frame] = valid ? run.iterations : settings.max_iter;
    }
    if constexpr (sizeof(T) == 1) run.was_saturated |= !valid && is_saturated(message);
    using enum Outcome;
    attempt.outcome = run.is_refuted ? refuted : valid ? decoded : run.was_saturated ? trapped : failed;
    return valid || run.is_last();
}

template <typename T>
FrameRun receive_frame(const LdpcSettings& settings, const Round& round, Attempt& attempt, T* row) {
    if (!quantize_llrs(round.begin(attempt), settings.steps_per_nat(), row))
        fail("an LLR is NaN; an unknown bit has the LLR 0");
    return FrameRun::start(settings, attempt);
}

template bool report_frame(const LdpcSettings&, FrameRun&, std::span<const int8_t>, Attempt&,
                           const DecodedFrames&);
template bool report_frame(const LdpcSettings&, FrameRun&, std::span<const float>, Attempt&,
                           const DecodedFrames&);
template FrameRun receive_frame(const LdpcSettings&, const Round&, Attempt&, int8_t*);
template FrameRun receive_frame(const LdpcSettings&, const Round&, Attempt&, float*);

}  // namespace cavity::codes

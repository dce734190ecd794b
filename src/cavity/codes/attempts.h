#pragma once

// The driver of the iterative decoders, LDPC and turbo. It keeps them as good as float decoding, although
// they work in narrow integers and on LLRs whose scale may be wrong. The *gain* is the factor by which an
// attempt multiplies the LLRs. A frame gets up to three attempts, and the first to decode it is kept.
//
//  1. The LLRs are used as given. If they claim an easy frame, the attempt ends once `refutes` holds.
//  2. They are multiplied by `waterfall_gain`, if that is far from 1.
//  3. The float decoder runs, if the integers may have been at fault. LLRs whose scale proved wrong get a
//     gain so large that the decoder only compares their sizes, and their scale no longer matters.
//
// A frame that cannot be decoded at its given scale takes the second attempt first. If all attempts fail, the
// result at the given scale is kept, unless that scale was refuted or the frame was `Claim::blank`.

#include <cmath>

#include "cavity/base/function_ref.h"
#include "cavity/codes/code.h"
#include "cavity/codes/llr_scale.h"

namespace cavity::codes {

enum class Outcome : unsigned char {
    decoded,
    failed,
    trapped,  ///< It failed with its integers near saturation.
    refuted,  ///< The beliefs showed that the LLRs are too large.
};

/// One run of a decoder on one frame.
struct Attempt {
    /// How a frame's first attempt begins.
    static constexpr Attempt at_face_value(Claim claim, size_t frame = 0) {
        return {.frame = frame, .claim = claim, .is_watched = claim == Claim::easy};
    }
    /// Whether a first attempt in narrow numbers should look for a better gain before it runs.
    constexpr bool may_be_rescaled() const { return claim <= Claim::hopeless; }

    size_t frame = 0;
    double gain = 1;
    bool is_rescaled = false;  ///< If false, the gain only keeps floats in range (llr_range.h).
    Claim claim = Claim::ordinary;
    bool is_watched = false;     ///< Whether to test `refutes` after a few sweeps and on a codeword.
    bool is_overstated = false;  ///< Whether the gain is too large on purpose.
    bool is_brief = false;       ///< It cannot succeed, and runs only until its soft output has settled.
    bool stands = true;          ///< Whether to write the result even if it fails.
    Outcome outcome = Outcome::failed;
};

/// An attempt on each of some frames of a batch.
struct Round {
    std::span<Attempt> attempts;
    /// Fills in an attempt's settings, and returns its LLRs times its gain. They last until the next call.
    FunctionRef<std::span<const float>(Attempt&)> begin;
    std::span<const float> llrs;  ///< The batch as it was given.
    const DecodedFrames& out;
};

/// A decoder that works in one numeric type, integer or float.
class MessagePasser {
  public:
    virtual ~MessagePasser() = default;

    virtual size_t full_batch() const = 0;
    /// Makes the attempts and sets their outcomes. Throws `InputError` at a NaN.
    virtual void run(const Round& round) = 0;
};

/// The range of `waterfall_gain` that is too near 1 to be worth an attempt. The default is every gain.
struct IdleGains {
    double least = 0, most = HUGE_VAL;

    bool contain(double gain) const { return gain >= least && gain <= most; }
};

struct IterativeDecoderParts {
    std::string description;
    size_t k, n;
    /// If some bits are sent more than once, this maps each received LLR to the sum that it is added to.
    std::span<const uint32_t> repeats;
    IdleGains idle_gains;
    /// Integers decode as well as floats on frames whose `sensitivity` is at least this.
    double least_sensitivity;
    /// In nats, the `weak_size` at which the float decoder only compares sizes, and clips none that matter.
    double overstated_size;
    std::unique_ptr<MessagePasser> narrow, wide;  ///< The integer and float decoders. One may be null.
};

std::unique_ptr<FrameDecoder> make_iterative_decoder(IterativeDecoderParts parts);

}  // namespace cavity::codes

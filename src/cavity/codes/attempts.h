#pragma once

// How the iterative decoders, LDPC and turbo, stay as good as float decoding while they work in narrow
// numbers and on LLRs of unknown scale. A frame gets up to three attempts, and the first to decode it is
// kept.
//
//  1. Its LLRs are believed. If they claim to be easy, the decoder's beliefs may refute them and end this.
//  2. They are multiplied by `waterfall_gain`, if that is far from 1.
//  3. Floats take over, if narrow numbers may have been at fault. LLRs that are no longer believed are then
//     overstated so far that the decoder only compares their sizes, which needs no scale at all.
//
// LLRs that are hopeless if true lose nothing by taking the second attempt first. If all attempts fail, the
// result at face value stands, unless that was refuted or blank.

#include <cmath>

#include "cavity/base/function_ref.h"
#include "cavity/codes/code.h"
#include "cavity/codes/llr_scale.h"

namespace cavity {

enum class Outcome : unsigned char {
    decoded,
    failed,
    trapped,  ///< It failed with its numbers near their limits.
    refuted,  ///< The beliefs showed that the LLRs are too large.
};

/// One run of a decoder on one frame.
struct Attempt {
    size_t frame = 0;
    double gain = 1;
    bool is_rescaled = false;  ///< Otherwise the gain only makes room; see llr_range.h.
    Claim claim = Claim::ordinary;
    bool is_watched = false;     ///< Whether to ask `refutes` after a few steps, and of a decoded frame.
    bool is_overstated = false;  ///< Whether the gain is too large on purpose.
    bool is_brief = false;       ///< It cannot succeed, and runs only until its soft output has settled.
    bool stands = true;          ///< Whether to write the result even if it fails.
    Outcome outcome = Outcome::failed;
};

/// An attempt on each of some frames of a batch.
struct Round {
    std::span<Attempt> attempts;
    /// Completes an attempt, and returns the LLRs for it, times its gain. They last until the next call.
    FunctionRef<std::span<const float>(Attempt&)> begin;
    std::span<const float> llrs;  ///< The batch as it was given.
    const DecodedFrames& out;
};

/// Message passing in one type of number.
class MessagePasser {
  public:
    virtual ~MessagePasser() = default;

    virtual size_t full_batch() const = 0;
    /// Makes the attempts and sets their outcomes. Throws `InputError` at a NaN.
    virtual void run(const Round& round) = 0;
};

/// The waterfall gains that are too near 1 to be worth an attempt. By default, all are.
struct IdleGains {
    double least = 0, most = HUGE_VAL;

    bool contain(double gain) const { return gain >= least && gain <= most; }
};

struct IterativeDecoderParts {
    std::string description;
    size_t k, n;
    /// If some bits are sent twice: for each LLR, the number of the sum that it goes into.
    std::span<const uint32_t> repeats;
    IdleGains idle_gains;
    /// Integers decode as well as floats on frames whose `sensitivity` is at least this.
    double least_sensitivity;
    /// In nats, the `weak_size` at which the float decoder only compares sizes, and clips none that matter.
    double overstated_size;
    std::unique_ptr<MessagePasser> narrow, wide;  ///< In integers and in floats. One may be null.
};

std::unique_ptr<FrameDecoder> make_iterative_decoder(IterativeDecoderParts parts);

}  // namespace cavity

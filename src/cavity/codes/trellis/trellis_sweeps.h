#pragma once

// Viterbi and BCJR on any trellis, in float32, with a frame in each lane of a vector.
//
// Long frames are cut into segments. A first sweep keeps the metrics at the start of each, and a segment is
// swept again when the backward pass reaches it. So memory grows with the square root of the length, and no
// result changes.

#include "cavity/base/buffer.h"
#include "cavity/codes/code.h"
#include "cavity/codes/trellis/trellis.h"

namespace cavity::codes {

/// Frames that start in state 0.
struct TrellisFrames {
    const Trellis& trellis;
    size_t k;
    bool terminated;              ///< Whether m further steps lead back to state 0.
    std::span<const float> llrs;  ///< For every output of every step.

    size_t steps() const { return k + (terminated ? trellis.memory() : 0); }
};

/// The most frames that share a vector.
constexpr size_t kTrellisLanes = 16;

/// Writes the bits of the likeliest path, and as `valid` whether no other path ties with it.
void viterbi_sweeps(const TrellisFrames& frames, const DecodedFrames& out, Buffer<std::byte>& workspace);

/// Writes posterior LLRs if they are wanted, their signs as bits, and as `valid` whether none is zero.
void bcjr_sweeps(const TrellisFrames& frames, bool max_log, const DecodedFrames& out,
                 Buffer<std::byte>& workspace);

}  // namespace cavity::codes

#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/channel/channel.h"
#include "cavity/codes/batch.h"

namespace cavity::simulate {

/// How one frame of a simulation fared.
struct FrameVerdict {
    uint32_t wrong_bits, iterations;
    bool is_valid;
};

/// One thread's messages, encoder, channel, first attempts and counts, all on the GPU. The frames are those
/// that a processor would draw.
class GpuLink {
  public:
    virtual ~GpuLink() = default;

    /// Gives a verdict on each frame from `first` on. One that is not valid is not final: the frame needs the
    /// decoder's further attempts.
    virtual void run(const Channel& channel, uint64_t key, uint64_t first, std::span<FrameVerdict> verdicts,
                     FunctionRef<void()> poll) = 0;
};

/// Exists only if `kHasCuda`. The decoder must be of an `LdpcCode`.
std::unique_ptr<GpuLink> make_gpu_link(const CodeDecoder& decoder, bool all_zero);

}  // namespace cavity::simulate

#pragma once

#include "cavity/codes/ldpc/gpu/frame_kernel.h"
#include "cavity/cuda/persistent_blocks.cuda.h"

namespace cavity {

/// Decodes frames that are on the card already.
class FrameLauncher {
  public:
    /// `stream` must outlive it.
    FrameLauncher(Stream& stream, const DecodingGraph& graph, const LdpcRule& rule);

    const GpuCode& code() const { return arguments_.code; }
    /// Queues the work, and does not wait for it.
    void launch(const GpuFrames& frames);

  private:
    Stream& stream_;
    PersistentBlocks blocks_;
    Kernel<FrameArguments> kernel_;
    FrameArguments arguments_{};
    DeviceArray<uint32_t> next_frame_;
};

}  // namespace cavity

#pragma once

#include "cavity/codes/ldpc/gpu/frame_kernel.h"
#include "cavity/cuda/persistent_blocks.cuda.h"

namespace cavity::codes {

/// Decodes frames that are on the card already.
class FrameLauncher {
  public:
    /// `stream` must outlive it.
    FrameLauncher(cuda::Stream& stream, const DecodingGraph& graph, const LdpcRule& rule);

    const GpuCode& code() const { return arguments_.code; }
    /// Queues the work, and does not wait for it.
    void launch(const GpuFrames& frames);

  private:
    cuda::Stream& stream_;
    cuda::PersistentBlocks blocks_;
    cuda::Kernel<FrameArguments> kernel_;
    FrameArguments arguments_{};
    cuda::DeviceArray<uint32_t> next_frame_;
};

}  // namespace cavity::codes

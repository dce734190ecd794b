#pragma once

#include "cavity/cuda/runtime.cuda.h"

namespace cavity::cuda {

/// The memory and the number of the blocks of a kernel in which each block takes problems from a queue.
class PersistentBlocks {
  public:
    /// Limits a block's shared memory to the least share of a multiprocessor that holds `needed` bytes. While
    /// one block waits at a barrier, another can then run.
    void make_way_for_more_blocks(size_t needed);
    /// Finds room for an array of each block. Those that are placed first get the shared memory.
    Room place(size_t bytes);
    /// For a table that all blocks can as well read where it is. It gets no room in global memory.
    Room place_if_shared(size_t bytes);

    /// To be called once, when all arrays are placed.
    template <typename Arguments>
    void fit(Kernel<Arguments> kernel, uint32_t threads) {
        fit(reinterpret_cast<const void*>(kernel), threads);
    }

    struct Launch {
        LaunchShape shape;
        BlockMemory memory;
    };
    /// For a queue that could keep `useful` blocks busy.
    Launch prepare(size_t useful);

  private:
    void fit(const void* kernel, uint32_t threads);

    size_t blocks_per_processor_ = 1, shared_bytes_ = 0, global_bytes_ = 0;
    uint32_t threads_ = 0;
    size_t most_blocks_ = 0;
    DeviceArray<std::byte> global_;
};

}  // namespace cavity::cuda

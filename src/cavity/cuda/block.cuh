#pragma once

// Ways in which the threads of a block work together.

#include "cavity/cuda/kernel.h"

namespace cavity::cuda {

constexpr uint32_t kWholeWarp = ~uint32_t{0};

extern __shared__ __align__(16) std::byte block_shared_memory[];

/// With `kIsShared` the caller knows where the room is, and the compiler uses quicker instructions for it.
template <typename T, bool kIsShared = false>
__device__ T* address_of(Room room, BlockMemory memory) {
    if (kIsShared || room.is_shared)
        return reinterpret_cast<T*>(block_shared_memory + static_cast<uint32_t>(room.offset));
    return reinterpret_cast<T*>(memory.global + blockIdx.x * memory.bytes_per_block + room.offset);
}

/// Deals out 0, 1, ... `count` - 1 to the block's threads. A thread gets the same ones every time.
template <typename Visit>
__device__ __forceinline__ void block_for(uint32_t count, const Visit& visit) {
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) visit(i);
}

/// Every thread calls it, and gets the sum. It is a barrier.
__device__ inline uint32_t block_sum(uint32_t part) {
    __shared__ uint32_t parts[kWarpSize];
    part = __reduce_add_sync(kWholeWarp, part);
    if (threadIdx.x % kWarpSize == 0) parts[threadIdx.x / kWarpSize] = part;
    __syncthreads();
    const uint32_t warp = threadIdx.x % kWarpSize;
    part = warp < blockDim.x / kWarpSize ? parts[warp] : 0;
    __syncthreads();
    return __reduce_add_sync(kWholeWarp, part);
}

/// Every thread calls it once a sweep, and it is a barrier. It seldom looks at the host's flag, as that takes
/// as long as a small sweep.
__device__ inline bool is_cancelled(const volatile uint32_t* flag, uint32_t sweep) {
    return __syncthreads_or(threadIdx.x == 0 && sweep % 256 == 0 && *flag != 0);
}

/// A count that is known when the kernel is compiled, so that loops unroll and arrays stay in registers.
template <uint32_t kCount>
struct Fixed {
    __device__ constexpr operator uint32_t() const { return kCount; }
};
template <typename Count>
constexpr uint32_t kFixedCount = 0;
template <uint32_t kCount>
constexpr uint32_t kFixedCount<Fixed<kCount>> = kCount;

/// Calls `visit(count)`, with a `Fixed` if the count is one of those listed.
template <uint32_t... kCounts, typename Visit>
__device__ __forceinline__ void with_fixed(uint32_t count, const Visit& visit) {
    if (!((count == kCounts && (visit(Fixed<kCounts>()), true)) || ...)) visit(count);
}

template <typename Count, typename Visit>
__device__ __forceinline__ void for_range(uint32_t begin, Count end, const Visit& visit) {
    if constexpr (kFixedCount<Count> != 0) {
#pragma unroll
        for (uint32_t i = 0; i < kFixedCount<Count>; ++i) {
            if (i >= begin) visit(i);
        }
    } else {
#pragma unroll 2
        for (uint32_t i = begin; i < end; ++i) visit(i);
    }
}

/// Calls `use(i, load(i))` for i = `first`, `first` + `step`, ... below `count`. It starts several loads
/// before it waits for the first.
template <typename Load, typename Use>
__device__ __forceinline__ void gather(uint32_t first, uint32_t step, uint32_t count, const Load& load,
                                       const Use& use) {
    constexpr uint32_t kAtOnce = 8;
    for (; first < count; first += kAtOnce * step) {
        decltype(load(0)) loaded[kAtOnce];
        for_range(0, Fixed<kAtOnce>(),
                  [&](uint32_t j) { loaded[j] = load(min(first + j * step, count - 1)); });
        for_range(0, Fixed<kAtOnce>(), [&](uint32_t j) {
            if (const uint32_t i = first + j * step; i < count) use(i, loaded[j]);
        });
    }
}

template <typename Load, typename Use>
__device__ __forceinline__ void block_gather(uint32_t count, const Load& load, const Use& use) {
    gather(threadIdx.x, blockDim.x, count, load, use);
}

}  // namespace cavity::cuda

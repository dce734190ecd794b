#pragma once

// What a kernel shares with the host code that launches it.

#include <cstddef>
#include <cstdint>

/// Marks a function that both a processor and a GPU run, where `constexpr` cannot.
#ifdef __CUDACC__
#define CAVITY_HOST_DEVICE __host__ __device__
#else
#define CAVITY_HOST_DEVICE
#endif

namespace cavity::cuda {

constexpr uint32_t kWarpSize = 32;

/// Every kernel takes one struct, which its header defines.
template <typename Arguments>
using Kernel = void (*)(Arguments);

/// Where a block keeps an array: in its shared memory, or else in its part of `BlockMemory::global`.
struct Room {
    size_t offset;  ///< In bytes.
    bool is_shared;
};

struct BlockMemory {
    std::byte* global;
    size_t bytes_per_block;
};

}  // namespace cavity::cuda

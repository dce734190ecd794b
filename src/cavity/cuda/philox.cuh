#pragma once

#include <array>
#include <cstdint>

namespace cavity::cuda {

/// One block of `philox` in base/philox.h.
__device__ inline std::array<uint32_t, 4> philox_block(uint64_t seed, uint64_t stream, uint64_t block) {
    std::array x = {uint32_t(block), uint32_t(block >> 32), uint32_t(stream), uint32_t(stream >> 32)};
#pragma unroll
    for (uint32_t round = 0; round < 10; ++round) {
        const uint64_t first = x[0] * uint64_t{0xD2511F53}, second = x[2] * uint64_t{0xCD9E8D57};
        x = {uint32_t(second >> 32) ^ x[1] ^ (uint32_t(seed) + round * 0x9E3779B9), uint32_t(second),
             uint32_t(first >> 32) ^ x[3] ^ (uint32_t(seed >> 32) + round * 0xBB67AE85), uint32_t(first)};
    }
    return x;
}

}  // namespace cavity::cuda

#include "cavity/base/philox.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/base/philox.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kBlocksPerVector = hn::MaxLanes(hn::ScalableTag<uint64_t>());

/// Writes `kVectors` vectors of blocks, a block per 64-bit lane. Each word lies in the low half of its lane,
/// and the high half is ignored.
template <size_t kVectors>
HWY_INLINE void draw_blocks(uint64_t seed, uint64_t stream, uint64_t block, uint32_t* words) {
    constexpr hn::ScalableTag<uint64_t> d;
    constexpr hn::ScalableTag<uint32_t> d32;
    hn::Vec<decltype(d)> x[kVectors][4];
    for (size_t v = 0; v < kVectors; ++v) {
        x[v][0] = hn::Add(hn::Set(d, block), hn::Iota(d, v * kBlocksPerVector));
        x[v][1] = hn::ShiftRight<32>(x[v][0]);
        x[v][2] = hn::Set(d, stream);
        x[v][3] = hn::ShiftRight<32>(x[v][2]);
    }
#pragma GCC unroll 10
    for (uint64_t round = 0; round < 10; ++round) {
        const auto low_key = hn::Set(d, seed + round * 0x9E3779B9),
                   high_key = hn::Set(d, (seed >> 32) + round * 0xBB67AE85);
#pragma GCC unroll 4
        for (auto& [x0, x1, x2, x3] : x) {
            const auto first = hn::MulEven(hn::BitCast(d32, x0), hn::Set(d32, 0xD2511F53));
            const auto second = hn::MulEven(hn::BitCast(d32, x2), hn::Set(d32, 0xCD9E8D57));
            x0 = hn::Xor3(hn::ShiftRight<32>(second), x1, low_key);
            x2 = hn::Xor3(hn::ShiftRight<32>(first), x3, high_key);
            x1 = second;
            x3 = first;
        }
    }
    const auto low_half = hn::Set(d, 0xFFFFFFFF);
#pragma GCC unroll 4
    for (const auto& [x0, x1, x2, x3] : x) {
        uint64_t pairs[2 * kBlocksPerVector];
        hn::StoreInterleaved2(hn::OrAnd(hn::ShiftLeft<32>(x1), x0, low_half),
                              hn::OrAnd(hn::ShiftLeft<32>(x3), x2, low_half), d, pairs);
        std::memcpy(words, pairs, sizeof pairs);
        words += 4 * kBlocksPerVector;
    }
}

void philox_blocks(uint64_t seed, uint64_t stream, uint64_t block, uint32_t* words, size_t count) {
    // Each round depends on the one before it, so several vectors are interleaved to hide the latency.
    constexpr size_t kTogether = 4, kWords = 4 * kBlocksPerVector;
    size_t done = 0;
    for (; done + kTogether * kWords <= count; done += kTogether * kWords)
        draw_blocks<kTogether>(seed, stream, block + done / 4, words + done);
    for (; done < count; done += kWords) {
        uint32_t last[kWords];
        const bool is_whole = done + kWords <= count;
        draw_blocks<1>(seed, stream, block + done / 4, is_whole ? words + done : last);
        if (!is_whole) std::copy_n(last, count - done, words + done);
    }
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity {

HWY_EXPORT(philox_blocks);

void philox(uint64_t seed, uint64_t stream, uint64_t first_block, std::span<uint32_t> words) {
    HWY_DYNAMIC_DISPATCH(philox_blocks)(seed, stream, first_block, words.data(), words.size());
}

}  // namespace cavity
#endif

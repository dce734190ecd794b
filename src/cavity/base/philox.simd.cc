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

// A block per 64-bit lane. Each word lies in the low half of its lane, and the high half is ignored.
void philox_blocks(uint64_t seed, uint64_t stream, uint64_t block, uint32_t* words, size_t count) {
    constexpr hn::ScalableTag<uint64_t> d;
    constexpr hn::ScalableTag<uint32_t> d32;
    constexpr size_t kLanes = hn::MaxLanes(d);
    for (size_t done = 0; done < count; done += 4 * kLanes, block += kLanes) {
        auto x0 = hn::Add(hn::Set(d, block), hn::Iota(d, 0));
        auto x1 = hn::ShiftRight<32>(x0);
        auto x2 = hn::Set(d, stream);
        auto x3 = hn::ShiftRight<32>(x2);
        for (uint64_t round = 0; round < 10; ++round) {
            const auto first = hn::MulEven(hn::BitCast(d32, x0), hn::Set(d32, 0xD2511F53));
            const auto second = hn::MulEven(hn::BitCast(d32, x2), hn::Set(d32, 0xCD9E8D57));
            x0 = hn::Xor(hn::ShiftRight<32>(second), hn::Xor(x1, hn::Set(d, seed + round * 0x9E3779B9)));
            x2 = hn::Xor(hn::ShiftRight<32>(first),
                         hn::Xor(x3, hn::Set(d, (seed >> 32) + round * 0xBB67AE85)));
            x1 = second;
            x3 = first;
        }
        const auto low_half = hn::Set(d, 0xFFFFFFFF);
        uint64_t pairs[2 * kLanes];
        hn::StoreInterleaved2(hn::Or(hn::And(x0, low_half), hn::ShiftLeft<32>(x1)),
                              hn::Or(hn::And(x2, low_half), hn::ShiftLeft<32>(x3)), d, pairs);
        if (count - done >= 4 * kLanes) {
            std::memcpy(words + done, pairs, sizeof pairs);
        } else {
            std::memcpy(words + done, pairs, (count - done) * sizeof(uint32_t));
        }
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

#pragma once

// Tests of whether a frame's LLRs are correctly scaled.
//
// An LLR of size x claims that its sign is wrong with chance p = 1 / (1 + e^x), and so that it carries
// 1 - h(p) bits of information, h being the binary entropy. Callers often hold only a multiple of the true
// LLRs, for want of the noise level. The factor that corrects them is called the gain.

#include <cstddef>
#include <cstdint>
#include <span>

namespace cavity::codes {

/// How a frame would fare if its LLRs were correctly scaled.
enum class Claim : unsigned char {
    blank,     ///< It carries less than a quarter of its message.
    hopeless,  ///< It carries fewer bits than its message has, so no decoder recovers that.
    ordinary,
    easy,  ///< It carries far more than a code needs.
};

/// Classifies a frame by the information that its LLRs claim, against its `k` message bits. If the first
/// eighth is clearly ordinary, the rest is not read. At worst, that shortcut leaves the LLRs as given.
Claim claim_of(std::span<const float> llrs, size_t k);

/// The gain with which a frame claims a little more than its k bits, as true LLRs do in a code's waterfall.
/// It is 1 if no gain changes the claim.
double waterfall_gain(std::span<const float> llrs, size_t k);

/// The size of a frame's weakest LLRs, within a factor of 1.5. It ignores the very smallest, one for every 8
/// redundant bits, since a code can do without those.
double weak_size(std::span<const float> llrs, size_t k);

/// The mean rise in the bits that an LLR claims, as the gain goes from 1/√2 to √2. Erasures do not count. It
/// is 0.1 to 0.3 for Gaussian noise in a waterfall, and less where LLRs are very small or very large. The
/// lower it is, the more decibels a decoder loses to quantisation.
double sensitivity(std::span<const float> llrs);

template <typename Belief, typename Llr>
constexpr bool overturns(Belief belief, Llr llr, Llr sure) {
    return ((llr >= sure) & (belief < 0)) | ((llr <= -sure) & (belief > 0));
}
constexpr bool is_refutation(size_t overturned, size_t count) {
    return overturned > count / 1024;
}

/// Whether the LLRs are shown to be too large: the `beliefs` contradict the signs of too many whose size is
/// `sure` or more. From 6.5 nats on, fewer than one in 1,024 is wrong on any Gaussian channel. The LLRs lie
/// `stride` apart.
///
/// If a codeword passes, clipping the LLRs at `sure` did not cause it: that only favours other codewords.
template <typename Belief, typename Llr>
bool refutes(std::span<const Belief> beliefs, const Llr* llrs, size_t stride, Llr sure) {
    uint32_t overturned = 0;
    for (size_t i = 0; i < beliefs.size(); ++i) overturned += overturns(beliefs[i], llrs[i * stride], sure);
    return is_refutation(overturned, beliefs.size());
}

}  // namespace cavity::codes

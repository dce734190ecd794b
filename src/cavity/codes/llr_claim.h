#pragma once

// How `claim_of` weighs a frame. A GPU that makes its own frames shares this.

#include <array>
#include <cmath>

#include "cavity/codes/llr_scale.h"
#include "cavity/cuda/kernel.h"

namespace cavity::codes {

/// An LLR's *grade* is its size in quarter octaves: the top 11 bits of its float, less this. Grade 128 starts
/// at 1/32 nat, and grade 0 is an erasure.
constexpr int kLowestGrade = 4 * (127 - 5) - 128;
/// 1 - h in the middle of each grade: from `kFaintGrade` up to 1/2 nat in units of 2^-12, and what is added
/// from `kStrongGrade` on in units of 2^-8.
constexpr int kFaintGrade = 128, kStrongGrade = 143;
alignas(16) constexpr std::array<uint8_t, 16> kFaintBits = {0,  1,  2,  3,  4,  5,  8,   10,
                                                            15, 22, 30, 40, 58, 86, 119, 160};
alignas(16) constexpr std::array<uint8_t, 16> kStrongBits = {0,   4,   11,  18,  27,  40,  60,  81,
                                                             101, 130, 162, 187, 206, 224, 236, 246};

/// The redundancy, in bits, that a code has left when only `heard` of its LLRs are not erased.
struct Punctured {
    CAVITY_HOST_DEVICE Punctured(double heard, double k)
        : redundancy(std::fmax(heard - k, heard / 64)), margin(std::fmin(k, redundancy)) {}
    double redundancy;
    double margin;  ///< A code's waterfall lies about a quarter of this above k.
};

struct Claimed {
    double bits, heard;
};

CAVITY_HOST_DEVICE inline Claim classify(Claimed claimed, size_t k) {
    const auto [bits, heard] = claimed;
    const Punctured code(heard, k);
    const double chance = std::sqrt(2 * code.margin);  // The random spread of a frame's information, in bits.
    if (bits < k / 4.0) return Claim::blank;
    if (bits < k - chance) return Claim::hopeless;
    // Frames in a waterfall use more than 0.3 of the redundancy, and carry less than twice the message.
    return heard - bits < 0.3 * code.redundancy || bits > 2 * (k + chance) ? Claim::easy : Claim::ordinary;
}

/// `claimed_by_first(count)` sums over the first so many of the frame's `n` LLRs.
template <typename Sum>
CAVITY_HOST_DEVICE Claim claim_by_sums(size_t n, size_t k, const Sum& claimed_by_first) {
    if (const size_t count = (n / 512 + 1) * 64; count < n) {
        const double copies = static_cast<double>(n) / count;
        const auto [bits, heard] = claimed_by_first(count);
        if (copies * bits >= k && classify({copies * bits, copies * heard}, k) == Claim::ordinary)
            return Claim::ordinary;
    }
    return classify(claimed_by_first(n), k);
}

}  // namespace cavity::codes

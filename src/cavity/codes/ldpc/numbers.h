#pragma once

// How a decoder holds LLRs.

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cavity {

/// int8 steps in a nat. With fewer, codes of low rate lose to rounding; with more, ln(1 + e^-x) outgrows a
/// table of 16 entries.
constexpr float kUsualSteps = 6;
/// That table, in steps.
alignas(16) constexpr uint8_t kMinStarCorrections[16] = {4, 4, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 0};
/// Offset min-sum takes the fewest steps in this range that make its offset whole.
constexpr float kLeastOffsetSteps = 4, kMostOffsetSteps = 8;
/// Checks up to this degree get min-star without its approximation, which costs them most and saves least.
constexpr size_t kLargestExactCheck = 6;

/// Half the range, so that a saturated belief less one message still sends a full one, and so that the
/// difference of two messages fits.
constexpr int8_t kLargestInt8Message = 63;
/// Below a full message, so that one check can overturn the channel, as a bit in one check needs.
constexpr int8_t kLargestInt8Input = 54;
/// No noise is this sure: an int8 decoder takes an LLR of so many steps as certain.
constexpr float kCertainSteps = 4000;

/// Far below a certain float, which no sum of messages then moves.
constexpr float kLargestFloatMessage = 1e20F;

/// Stands for an infinite LLR. Differences with it are never NaN.
template <typename T>
constexpr T kCertainBelief = static_cast<T>(std::is_floating_point_v<T> ? 1e30 : 127);

}  // namespace cavity

#pragma once

// The units and limits of the LDPC decoders' LLRs.

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cavity::codes {

/// The int8 steps in one nat. With fewer, codes of low rate lose to rounding; with more, ln(1 + e^-x)
/// outgrows a table of 16 entries.
constexpr float kUsualSteps = 6;
/// ln(1 + e^-x), with x and the result in steps.
alignas(16) constexpr uint8_t kMinStarCorrections[16] = {4, 4, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 0};
/// Offset min-sum takes the fewest steps per nat in this range that make its offset a whole number of steps.
constexpr float kLeastOffsetSteps = 4, kMostOffsetSteps = 8;
/// Checks up to this degree get exact min-star, as the approximation loses most and saves least on them.
constexpr size_t kLargestExactCheck = 6;

/// A message takes half of int8's range, so that a saturated belief minus one message still gives a full one,
/// and so that the difference of two messages fits.
constexpr int8_t kLargestInt8Message = 63;
/// A channel LLR is clipped below a full message, so that the one check of a degree-1 bit can overturn it.
constexpr int8_t kLargestInt8Input = 54;
/// An int8 decoder takes an LLR of this many steps as certain, since no noisy channel gives one so large.
constexpr float kCertainSteps = 4000;

/// This is so far below `kCertainBelief` that no sum of messages can move a certain belief.
constexpr float kLargestFloatMessage = 1e20F;

/// Stands for an infinite LLR. Differences with it are never NaN.
template <typename T>
constexpr T kCertainBelief = static_cast<T>(std::is_floating_point_v<T> ? 1e30 : 127);

}  // namespace cavity::codes

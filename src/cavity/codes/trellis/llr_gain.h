#pragma once

// Log-MAP needs LLRs at their true size, and 16-bit numbers need them near it. Callers often hold a multiple,
// for want of the noise level. But only frames near the waterfall are hard to decode, and there the strength
// of true LLRs (see `quantise_llrs`) is about the same on every channel: 0.44 with Gaussian noise, 0.43 with
// flips and 0.38 with erasures. So a frame's strength tells whether to believe it, and which gain would
// repair it.

#include <span>

namespace cavity {

/// Outside this range a frame is too easy or too hard for its scale to matter, or else its scale is wrong.
constexpr float kLeastPlausibleStrength = 0.25F, kMostPlausibleStrength = 0.8F;
constexpr bool is_plausible_strength(float strength) {
    return strength >= kLeastPlausibleStrength && strength <= kMostPlausibleStrength;
}

/// The factor that brings a frame to the strength of the waterfall, or 1 if no factor changes its strength.
double waterfall_gain(std::span<const float> llrs);

}  // namespace cavity

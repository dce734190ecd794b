#pragma once

// The numbers of turbo decoding. Arrays are rows of `kTurboLanes` numbers on every processor, a row for each
// step of the trellis and a lane for each window of a frame.

#include <cstddef>
#include <cstdint>

namespace cavity::codes {

constexpr size_t kTurboLanes = 32;

/// How LLRs and state metrics are held in a number type.
template <typename T>
struct TurboRange;

template <>
struct TurboRange<int16_t> {
    static constexpr int16_t kUnitsPerNat = 16;
    static constexpr int16_t kChannel = 511;
    /// The limit on extrinsic LLRs. It exceeds `kChannel`, the limit on inputs, so that a clipped wrong bit
    /// can be corrected.
    static constexpr int16_t kExtrinsic = 1023;
    static constexpr int16_t kImpossible = -6200;  ///< An impossible state's metric, relative to state 0.
};

/// Wider limits would round away the small LLRs beside a certain bit.
template <>
struct TurboRange<float> {
    static constexpr float kUnitsPerNat = 1, kChannel = 500, kExtrinsic = 1000, kImpossible = -1e4;
};

/// One value for each lane.
template <typename T>
struct alignas(64) TurboRow {
    T lanes[kTurboLanes];
};

}  // namespace cavity::codes

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace cavity::codes {

/// Packs frames of `slices.size()` bits, a byte each, so that slice j holds bit j of every frame. A slice
/// must have a bit for each frame.
void slice_frames(std::span<const uint8_t> frames, std::span<uint8_t> slices);
void slice_frames(std::span<const uint8_t> frames, std::span<uint64_t> slices);
void unslice_frames(std::span<const uint8_t> slices, std::span<uint8_t> frames);
void unslice_frames(std::span<const uint64_t> slices, std::span<uint8_t> frames);

/// sum ^= term. They must not overlap.
void add_bytes(const uint8_t* term, size_t count, uint8_t* sum);

}  // namespace cavity::codes

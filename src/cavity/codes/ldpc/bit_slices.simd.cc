#include "cavity/codes/ldpc/bit_slices.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/ldpc/bit_slices.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// These loops are plain enough for the compiler, which vectorises them for each target.

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {
namespace {

/// A plane holds a bit of 8 frames in each byte. Taking this many columns at a time keeps the planes in the
/// first-level cache.
constexpr size_t kPlaneSize = 1024;

HWY_NOINLINE void pack_plane(const uint8_t* HWY_RESTRICT frames, size_t stride, size_t frame_count,
                             size_t count, uint8_t* HWY_RESTRICT plane) {
    std::fill_n(plane, count, 0);
    for (size_t f = frame_count; f-- > 0;) {
        const uint8_t* frame = frames + f * stride;
        for (size_t j = 0; j < count; ++j) plane[j] = 2 * plane[j] + (frame[j] & 1);
    }
}

HWY_NOINLINE void unpack_plane(const uint8_t* HWY_RESTRICT plane, size_t count, size_t stride,
                               size_t frame_count, uint8_t* HWY_RESTRICT frames) {
    for (size_t f = 0; f < frame_count; ++f) {
        const uint8_t bit = 1U << f;
        uint8_t* frame = frames + f * stride;
        for (size_t j = 0; j < count; ++j) frame[j] = std::min<uint8_t>(plane[j] & bit, 1);
    }
}

}  // namespace

/// A slice takes `width` bytes, 1 or 8, and its byte p holds frames 8p to 8p + 7.
void slice_here(std::span<const uint8_t> frames, size_t size, size_t width, uint8_t* HWY_RESTRICT slices) {
    const size_t frame_count = frames.size() / size;
    if (width == 1) return pack_plane(frames.data(), size, frame_count, size, slices);
    HWY_ALIGN uint8_t planes[8][kPlaneSize] = {};
    for (size_t first = 0; first < size; first += kPlaneSize) {
        const size_t count = std::min(kPlaneSize, size - first);
        for (size_t f = 0; f < frame_count; f += 8) {
            pack_plane(&frames[f * size + first], size, std::min<size_t>(8, frame_count - f), count,
                       planes[f / 8]);
        }
        for (size_t j = 0; j < count; ++j) {
            for (size_t p = 0; p < 8; ++p) slices[8 * (first + j) + p] = planes[p][j];
        }
    }
}

void unslice_here(const uint8_t* HWY_RESTRICT slices, size_t size, size_t width, std::span<uint8_t> frames) {
    const size_t frame_count = frames.size() / size;
    if (width == 1) return unpack_plane(slices, size, size, frame_count, frames.data());
    HWY_ALIGN uint8_t planes[8][kPlaneSize];
    for (size_t first = 0; first < size; first += kPlaneSize) {
        const size_t count = std::min(kPlaneSize, size - first);
        for (size_t j = 0; j < count; ++j) {
            for (size_t p = 0; p < 8; ++p) planes[p][j] = slices[8 * (first + j) + p];
        }
        for (size_t f = 0; f < frame_count; f += 8) {
            unpack_plane(planes[f / 8], count, size, std::min<size_t>(8, frame_count - f),
                         &frames[f * size + first]);
        }
    }
}

void add_bytes_here(const uint8_t* HWY_RESTRICT term, size_t count, uint8_t* HWY_RESTRICT sum) {
    for (size_t i = 0; i < count; ++i) sum[i] ^= term[i];
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::codes {

HWY_EXPORT(slice_here);
HWY_EXPORT(unslice_here);
HWY_EXPORT(add_bytes_here);

void slice_frames(std::span<const uint8_t> frames, std::span<uint8_t> slices) {
    HWY_DYNAMIC_DISPATCH(slice_here)(frames, slices.size(), 1, slices.data());
}
void slice_frames(std::span<const uint8_t> frames, std::span<uint64_t> slices) {
    HWY_DYNAMIC_DISPATCH(slice_here)(frames, slices.size(), 8, reinterpret_cast<uint8_t*>(slices.data()));
}
void unslice_frames(std::span<const uint8_t> slices, std::span<uint8_t> frames) {
    HWY_DYNAMIC_DISPATCH(unslice_here)(slices.data(), slices.size(), 1, frames);
}
void unslice_frames(std::span<const uint64_t> slices, std::span<uint8_t> frames) {
    HWY_DYNAMIC_DISPATCH(unslice_here)(reinterpret_cast<const uint8_t*>(slices.data()), slices.size(), 8,
                                       frames);
}
void add_bytes(const uint8_t* term, size_t count, uint8_t* sum) {
    HWY_DYNAMIC_DISPATCH(add_bytes_here)(term, count, sum);
}

}  // namespace cavity::codes
#endif

#pragma once

// Moves frames, which are rows of numbers, into and out of the lanes of vectors. Place p is the p-th vector
// of `beliefs`.

#include "cavity/codes/ldpc/decoding_graph.h"
#include "cavity/parity/sweep.h"

namespace cavity::codes {

/// Rows are read and written in whole vectors, so their stride must be a multiple of this.
constexpr size_t kRowPadding = 64;

/// The most frames that `enter_lanes` takes at once: as many numbers as fit 16 bytes.
constexpr size_t frames_entered_at_once(LlrType type) {
    return type == LlrType::int8 ? 16 : 4;
}

/// Loads row i, which holds a number for each of `graph.received`, into the i-th of `lanes`. There must be
/// `frames_entered_at_once` rows, whatever the number of lanes.
void enter_lanes(const DecodingGraph& graph, LlrType type, const void* rows, size_t stride,
                 parity::LaneMask lanes, void* beliefs);

/// Copies the beliefs at `places` in each of `lanes` to the row with that lane's number.
void leave_lanes(std::span<const uint32_t> places, LlrType type, const void* beliefs, parity::LaneMask lanes,
                 size_t stride, void* rows);

}  // namespace cavity::codes

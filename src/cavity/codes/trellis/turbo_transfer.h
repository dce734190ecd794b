#pragma once

// Moves LLRs into the rows of a turbo decoder, through its interleaver, and out again.

#include <span>
#include <vector>

#include "cavity/codes/trellis/turbo_rows.h"

namespace cavity::codes {

/// Makes one row of int16 from another, with its lanes permuted.
struct alignas(64) LaneShuffle {
    /// Lane i comes from lane `sources[i]`. Of each pair of lanes, one must come from an even lane and one
    /// from an odd lane.
    explicit LaneShuffle(std::span<const uint8_t, kTurboLanes> sources);
    bool operator==(const LaneShuffle&) const = default;

    uint8_t bytes[2 * kTurboLanes];  ///< Where each byte comes from.
    /// The same shuffle in two steps: the source pairs from which each pair of lanes takes an even and an odd
    /// lane, and then the order of its bytes.
    int32_t pairs[2][kTurboLanes / 2];
    uint8_t within_pairs[2 * kTurboLanes];
};

/// For each output row, the row that it reads and the shuffle of that row's lanes.
struct RowPermutation {
    struct Source {
        uint16_t row, shuffle;
    };
    std::vector<Source> sources;
    std::vector<LaneShuffle> shuffles;  ///< Few, since rows share them.
};

/// Sets row i * to_stride of `to` from source i.
void permute_rows(const RowPermutation& permutation, const TurboRow<int16_t>* from, TurboRow<int16_t>* to,
                  size_t to_stride);

/// Turns nats into stored units, and clips as `TurboRange` says. Returns false if an LLR is NaN.
bool store_llrs(std::span<const float> llrs, int16_t* out);
bool store_llrs(std::span<const float> llrs, float* out);

/// Writes the posteriors' signs as bits and, unless `llrs` is null, the posteriors times `unit`.
void read_posteriors(std::span<const int16_t> posteriors, float unit, uint8_t* bits, float* llrs);
void read_posteriors(std::span<const float> posteriors, float unit, uint8_t* bits, float* llrs);

}  // namespace cavity::codes

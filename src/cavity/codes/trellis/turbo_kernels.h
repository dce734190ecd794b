#pragma once

// The vector work of turbo decoding. Arrays are rows of `kTurboLanes` numbers on every processor, a row for
// each step of the trellis and a lane for each window of a frame.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cavity/codes/trellis/trellis.h"

namespace cavity {

constexpr size_t kTurboLanes = 32;
/// A cache line of floats.
constexpr size_t kFetchedPerRow = 16;

/// How LLRs and state metrics are held in a number type.
template <typename T>
struct TurboRange;

template <>
struct TurboRange<int16_t> {
    static constexpr int16_t kUnitsPerNat = 16;
    static constexpr int16_t kChannel = 511;
    /// Above kChannel, so that a clipped wrong bit is corrected.
    static constexpr int16_t kExtrinsic = 1023;
    static constexpr int16_t kImpossible = -6200;  ///< The metric of a state, where that of state 0 is 0.
};

/// Wider limits would round away the small LLRs beside a certain bit.
template <>
struct TurboRange<float> {
    static constexpr float kUnitsPerNat = 1, kChannel = 500, kExtrinsic = 1000, kImpossible = -1e4;
};

/// Something for each lane.
template <typename T>
struct alignas(64) TurboRow {
    T lanes[kTurboLanes];
};

/// State metrics that a constituent decoder keeps between its passes.
///
/// A window starts from what its neighbour finds by running over the 16 to 32 steps next to it. That run
/// starts in turn from the metrics that the pass before left there.
template <typename T>
struct WindowEdges {
    using Metrics = TurboRow<T>[LteTrellis::states()];

    Metrics first_alphas, last_betas;  ///< Those at the two ends of a frame stay as they are.
    Metrics late_alphas, early_betas;  ///< That many steps inside.
};

/// One constituent decoder's run over all windows. For each step, with P the posterior and e this decoder's
/// last extrinsic LLR, it takes P - e as its systematic input, finds a new e, and adds that back.
template <typename T>
struct TurboPass {
    size_t rows;                ///< Even.
    size_t windows;             ///< The lanes that one frame takes: a power of 2.
    size_t lanes;               ///< Those from here on are idle.
    bool max_log;               ///< Otherwise log-MAP: exact for float, with a linear correction for int16.
    const TurboRow<T>* scales;  ///< On the extrinsic LLRs, in units of 2^-15. For int16 only.
    TurboRow<T>* posteriors;
    size_t posterior_stride;
    const TurboRow<T>* parities;  ///< In every third row.
    TurboRow<T>* extrinsics;
    WindowEdges<T>* edges;
    TurboRow<T>* alphas;  ///< Room for 8 rows a step.
    /// LLRs that will soon be read, which the pass brings into the cache: at most `kFetchedPerRow` a row.
    std::span<const float> upcoming;
};

template <typename T>
struct TurboPassResult {
    TurboRow<T> least;  ///< The smallest |P|.
    TurboRow<T> flips;  ///< Has its sign bit set if some P changed its sign.
};

void run_turbo_pass(const TurboPass<int16_t>& pass, TurboPassResult<int16_t>& result);
void run_turbo_pass(const TurboPass<float>& pass, TurboPassResult<float>& result);

/// Makes one row of int16 from another, with its lanes permuted.
struct alignas(64) LaneShuffle {
    /// Lane i comes from lane `sources[i]`. Of each pair of lanes, one must come from an even lane and one
    /// from an odd lane.
    explicit LaneShuffle(std::span<const uint8_t, kTurboLanes> sources);
    bool operator==(const LaneShuffle&) const = default;

    uint8_t bytes[2 * kTurboLanes];  ///< Where each byte comes from.
    /// The same in two steps: the pairs that each pair takes an even and an odd lane from, and then the order
    /// of its bytes.
    int32_t pairs[2][kTurboLanes / 2];
    uint8_t within_pairs[2 * kTurboLanes];
};

/// For each row that it makes, the row that it reads and the order of that one's lanes.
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

/// Rounds gain * llrs to stored units, and returns their strength: the mean of min(|LLR| / 4, 1) after the
/// gain. That is near the information in a bit, if the LLRs are true. It is NaN if one of them is.
float quantise_llrs(std::span<const float> llrs, double gain, int16_t* out);

/// Writes the posteriors' signs as bits and, unless `llrs` is null, the posteriors times `unit`.
void read_posteriors(std::span<const int16_t> posteriors, float unit, uint8_t* bits, float* llrs);
void read_posteriors(std::span<const float> posteriors, float unit, uint8_t* bits, float* llrs);

}  // namespace cavity

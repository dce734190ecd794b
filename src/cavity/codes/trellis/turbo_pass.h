#pragma once

// A constituent decoder of a turbo code, on all windows at once.

#include <span>

#include "cavity/codes/trellis/lte.h"
#include "cavity/codes/trellis/trellis.h"
#include "cavity/codes/trellis/turbo_rows.h"

namespace cavity::codes {

/// The LLRs that a pass prefetches for each row: one cache line.
constexpr size_t kFetchedPerRow = 16;

/// State metrics that a constituent decoder keeps between its passes.
///
/// A window starts from what its neighbour finds by running over the 16 to 32 steps next to it. That run
/// starts in turn from the metrics that the pass before left there.
template <typename T>
struct WindowEdges {
    using Metrics = TurboRow<T>[LteTrellis::states()];

    Metrics first_alphas, last_betas;  ///< Those at the two ends of a frame stay as they are.
    Metrics late_alphas, early_betas;  ///< The metrics 16 to 32 steps inside, where those runs start.
};

/// One constituent decoder's run over all windows. For each step, with P the posterior and e this decoder's
/// last extrinsic LLR, it takes P - e as its systematic input, finds a new e, and adds that back.
template <typename T>
struct TurboPass {
    size_t rows;                ///< Even.
    size_t windows;             ///< The lanes that one frame takes: a power of 2.
    size_t lanes;               ///< The lanes in use; the rest are idle.
    bool max_log;               ///< Otherwise log-MAP: exact for float, with a linear correction for int16.
    const TurboRow<T>* scales;  ///< Factors on the extrinsic LLRs, in units of 2^-15. For int16 only.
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

}  // namespace cavity::codes

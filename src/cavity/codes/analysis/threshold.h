#pragma once

#include <optional>

#include "cavity/base/progress.h"
#include "cavity/channel/channel.h"
#include "cavity/codes/analysis/ensemble.h"

namespace cavity {

/// The most noise at which iterative decoding of ever longer codes succeeds.
struct Threshold {
    const char* method;
    const char* structure;  ///< See `Ensemble`.
    double rate;
    NoisyChannel channel;
    NoisyChannel shannon_limit;
    /// Beyond this, decoding cannot remove the last errors. Unset where it always can.
    std::optional<NoisyChannel> stability_bound;

    /// The distance to the Shannon limit, in dB or as a difference of probabilities.
    double gap() const;
};

/// Runs density evolution. Returns nothing if errors do not vanish even on a channel with little noise.
std::optional<Threshold> ensemble_threshold(const Ensemble& ensemble, ChannelKind kind,
                                            const ProgressCallback& progress = {});

/// The most noise at which decoding is stable near zero errors, or nothing if it is on every channel.
std::optional<NoisyChannel> stability_bound(const Ensemble& ensemble, ChannelKind kind);

/// The relative accuracy, in the noise, of this ensemble's threshold.
double evolution_tolerance(const Ensemble& ensemble, ChannelKind kind);

}  // namespace cavity

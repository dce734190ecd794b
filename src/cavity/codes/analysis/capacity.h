#pragma once

// Binary-input symmetric channels, each described by one number that grows with its noise: the standard
// deviation sigma beside amplitudes of +-1, or the probability of a flip or an erasure.
//
// Every such channel is a mixture of binary symmetric ones: given |LLR| = l, the sign is wrong with
// probability 1 / (1 + e^l). So the distribution of |LLR| says everything.

#include <vector>

#include "cavity/base/function_ref.h"
#include "cavity/channel/channel.h"

namespace cavity::codes {

/// Refuses a channel whose noise is not independent from bit to bit, as all analysis here assumes.
void require_memoryless(ChannelKind kind);
struct Magnitude {
    double llr;  ///< May be infinite.
    double mass;
};

/// The distribution of |LLR|, by a quadrature that is good to 1e-7 where it is continuous.
std::vector<Magnitude> llr_magnitudes(const NoisyChannel& channel);

/// The bits that an LLR of this size tells about its bit.
double information_at(double magnitude);
/// In bits per use.
double capacity(const NoisyChannel& channel);
/// The mean of e^(-LLR / 2), given a 0: between the probability of an error and its square root.
double bhattacharyya(const NoisyChannel& channel);

/// The noisiest channel of a kind for which `holds` is true, to 1e-9 of its noise. It must hold on all
/// quieter ones.
NoisyChannel noisiest_channel(ChannelKind kind, FunctionRef<bool(const NoisyChannel&)> holds);
/// For a code of that rate, this is the Shannon limit.
NoisyChannel channel_with_capacity(ChannelKind kind, double bits);
/// The usual model of a priori LLRs that carry `bits`: erasures on the erasure channel, and else Gaussian.
NoisyChannel a_priori_channel(ChannelKind kind, double bits);

}  // namespace cavity::codes

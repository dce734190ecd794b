#pragma once

// Extrinsic information transfer (ten Brink, 2001). Each half of an iterative decoder turns the information
// in its a priori LLRs into that in its extrinsic ones, which the other half takes in turn. Drawn with the
// second half's axes swapped, decoding is a staircase between the two curves, and succeeds if they leave it a
// tunnel.

#include <array>
#include <optional>
#include <vector>

#include "cavity/base/progress.h"
#include "cavity/channel/channel.h"

namespace cavity {

struct ExitOptions {
    ChannelKind channel = ChannelKind::awgn;
    std::optional<double> ebn0;
    std::optional<double> p;
    uint32_t points = 21;
    uint32_t max_iter = 50;
    uint64_t seed = 0;
    ProgressCallback progress;

    void describe(auto&& visit) {
        visit("channel", channel, "The noise");
        visit("ebn0", ebn0, "Eb/N0 in dB, for awgn and rayleigh");
        visit("p", p, "The probability of a flip or an erasure, for bsc and bec");
        visit("points", points, "Points on each curve");
        visit("max_iter", max_iter, "Most iterations of the measured decoder");
        visit("seed", seed, "Seed of the measured decoder's noise");
    }
    void check() const;

    double level() const { return ebn0 ? *ebn0 : *p; }
    /// The a priori information at a point of a curve.
    double abscissa(size_t point) const { return static_cast<double>(point) / (points - 1); }
};

/// A point of an EXIT curve. Both coordinates are mutual information in bits.
struct ExitPoint {
    double a_priori, extrinsic;
};

/// The steps of a real decoder. They belong to its first and its second half in turn.
struct Trajectory {
    std::vector<ExitPoint> steps;

    /// Adds a step, given the extrinsic information that the next half was measured to send.
    void add(double extrinsic);
};

struct ExitChart {
    std::array<const char*, 2> names;  ///< The names of the decoder's two halves.
    double rate;
    NoisyChannel channel;
    std::array<std::vector<ExitPoint>, 2> curves;
    /// The point on the first half's curve at which long codes get stuck. It is unset if the tunnel is open.
    std::optional<ExitPoint> stall;
    Trajectory trajectory;
};

}  // namespace cavity

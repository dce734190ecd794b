#pragma once

// What density evolution passes along an edge: the distribution of an LLR, given that all bits are 0.
//
// `Density` and `Erasure` have the same operations. A value-initialised one is a certain bit.

#include <array>

#include "cavity/codes/analysis/capacity.h"

namespace cavity::codes {

/// A density p on the LLRs i kStep, for |i| < kBins, and on infinity.
///
/// Since p(-l) = e^-l p(l), the function s(l) = p(l) e^(-l/2) is even. At a variable node the s are
/// convolved, and their sum is the Bhattacharyya parameter B. The mass of an LLR that falls between two
/// points is split between them so as to preserve `uncertainty_at` in density.cc. Thresholds are then within
/// about 1e-4 of those on a far finer grid. Beyond the last point the split preserves B, and with it the
/// stability condition.
struct Density {
    static constexpr size_t kBins = 64;
    static constexpr double kStep = 0.25;

    alignas(64) std::array<double, kBins> s = {};  ///< s(i kStep); the remaining mass is at infinity.

    static Density of(const NoisyChannel& channel);

    void add(double weight, const Density& other);
    double bhattacharyya() const;
    double information() const;
};

/// The density of the sum of two independent LLRs.
Density at_variable(const Density& a, const Density& b);
/// The density of the LLR of the XOR of two bits, 2 atanh(tanh(a/2) tanh(b/2)).
Density at_check(const Density& a, const Density& b);

/// The probability of an erasure, with its derivative along some direction. On another channel `p` holds B,
/// which follows the same linear recursion near zero.
struct Erasure {
    double p = 0;
    double slope = 0;

    static Erasure of(const NoisyChannel& channel) { return {codes::bhattacharyya(channel)}; }

    void add(double weight, const Erasure& other) {
        p += weight * other.p;
        slope += weight * other.slope;
    }
    double bhattacharyya() const { return p; }
    double information() const { return 1 - p; }
};

inline Erasure at_variable(const Erasure& a, const Erasure& b) {
    return {a.p * b.p, a.slope * b.p + a.p * b.slope};
}
inline Erasure at_check(const Erasure& a, const Erasure& b) {
    return {a.p + b.p * (1 - a.p), a.slope * (1 - b.p) + b.slope * (1 - a.p)};
}

}  // namespace cavity::codes

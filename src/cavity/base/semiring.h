#pragma once

#include <algorithm>
#include <cmath>
#include "cavity/base/scale.h"

namespace cavity {

/// What "adding" two weights means: a sum gives marginals and Z, a maximum gives the MAP value.
enum class Reduction : unsigned char { sum, max };

/// A commutative semiring on single float64 weights. `LaneSemiring` is its twin on vectors.
template <Reduction R, Scale S>
struct Semiring {
    using Value = double;
    static constexpr Reduction kReduction = R;
    static constexpr Scale kScale = S;

    static constexpr double zero() { return zero_of(S); }
    static constexpr double one() { return S == Scale::log ? 0 : 1; }
    static double mul(double a, double b) { return S == Scale::log ? a + b : a * b; }
    /// `b` must not be zero.
    static double div(double a, double b) { return S == Scale::log ? a - b : a / b; }
    static double add(double a, double b) {
        if constexpr (R == Reduction::max) return std::max(a, b);
        if constexpr (S == Scale::linear) return a + b;
        const double low = std::min(a, b);
        const double high = std::max(a, b);
        return low == kLogZero ? high : high + std::log1p(std::exp(low - high));
    }
    static double mul_add(double a, double b, double c) { return add(mul(a, b), c); }
    static double max(double a, double b) { return std::max(a, b); }
};

using SumProduct = Semiring<Reduction::sum, Scale::linear>;
using MaxProduct = Semiring<Reduction::max, Scale::linear>;
using LogSumExp = Semiring<Reduction::sum, Scale::log>;
using MaxSum = Semiring<Reduction::max, Scale::log>;

}  // namespace cavity

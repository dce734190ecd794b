#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include "cavity/survey/surveys.h"

namespace cavity::survey {

/// How far a sweep moved the messages, before damping.
struct Change {
    double largest = 0;
    double mean = 0;
};

/// A survey of q colours sums over their 2^q subsets.
constexpr size_t kMaxSurveyColours = 8;
/// Bit c stands for colour c.
using ColourSet = uint8_t;

/// Every layout is padded to this many lanes, the floats of the widest vector.
constexpr size_t kLayoutLanes = 16;

/// Where the messages start: random, and strong enough to reach the fixed point that is not trivial.
template <typename Real>
Buffer<Real> first_surveys(const Formula& formula, uint64_t seed);
template <typename Real>
Buffer<Real> first_surveys(const Graph& graph, size_t colours, uint64_t seed);

}  // namespace cavity::survey

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cavity::survey {

/// Surveys count clusters of solutions; beliefs count solutions.
enum class Rule : unsigned char { survey, belief };
constexpr std::array<const char*, 2> names_of(Rule) {
    return {"sp", "bp"};
}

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

}  // namespace cavity::survey

#pragma once

#include <cmath>
#include <limits>

namespace cavity {

/// Whether numbers are weights or their natural logarithms. A hard zero is 0 or -infinity.
enum class Scale : unsigned char { linear, log };

constexpr double kLogZero = -std::numeric_limits<double>::infinity();

constexpr double zero_of(Scale scale) {
    return scale == Scale::log ? kLogZero : 0;
}

inline double rescale(double value, Scale from, Scale to) {
    if (from == to) return value;
    return to == Scale::log ? std::log(value) : std::exp(value);
}

}  // namespace cavity

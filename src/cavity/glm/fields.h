#pragma once

#include <cstddef>

#include "cavity/base/buffer.h"

namespace cavity::glm {

/// Every message is three numbers, and a set of messages is three arrays:
///
///     mean   between   within
///     x      v0        v1         from a variable
///     omega  V0        V1         into a loss
///     g      Gamma0    Gamma1     from a loss
///     B      Lambda0   Lambda1    into a regulariser
///
/// `between` belongs to the spread between states, and is zero in GAMP; `within`, to the spread within one.
template <typename T>
struct FieldPointers {
    T* mean = nullptr;
    T* between = nullptr;
    T* within = nullptr;

    FieldPointers operator+(size_t i) const { return {mean + i, between + i, within + i}; }
    operator FieldPointers<const T>() const { return {mean, between, within}; }
};
using Fields = FieldPointers<double>;
using ConstFields = FieldPointers<const double>;

struct FieldArrays {
    explicit FieldArrays(size_t count = 0) : mean(count, 0.0), between(count, 0.0), within(count, 0.0) {}

    size_t size() const { return mean.size(); }
    Fields at(size_t i = 0) { return Fields{mean.data(), between.data(), within.data()} + i; }
    ConstFields at(size_t i = 0) const { return ConstFields{mean.data(), between.data(), within.data()} + i; }

    Buffer<double> mean, between, within;
};

/// The sum of `term(i)` in four chains, which the processor can overlap.
template <typename Term>
double sum_over(size_t count, const Term& term) {
    double sums[4] = {};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        for (size_t k = 0; k < 4; ++k) sums[k] += term(i + k);
    }
    for (; i < count; ++i) sums[0] += term(i);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

inline double dot(const double* a, const double* b, size_t count) {
    return sum_over(count, [=](size_t i) { return a[i] * b[i]; });
}

constexpr double squared(double x) {
    return x * x;
}

}  // namespace cavity::glm

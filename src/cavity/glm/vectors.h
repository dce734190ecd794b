#pragma once

#include <cmath>
#include <span>
#include "cavity/base/buffer.h"
#include "cavity/glm/fields.h"

namespace cavity::glm {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

template <typename T>
struct FieldBuffers {
    explicit FieldBuffers(size_t count = 0) : mean(count, T{0}), between(count, T{0}), within(count, T{0}) {}

    size_t size() const { return mean.size(); }
    FieldPointers<T> at(size_t i = 0) { return {mean.data() + i, between.data() + i, within.data() + i}; }
    FieldPointers<const T> at(size_t i = 0) const {
        return {mean.data() + i, between.data() + i, within.data() + i};
    }

    Buffer<T> mean, between, within;
};
using FieldArrays = FieldBuffers<double>;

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

inline double total(std::span<const double> values) {
    return sum_over(values.size(), [=](size_t i) { return values[i]; });
}

inline double norm(std::span<const double> values) {
    return std::sqrt(dot(values.data(), values.data(), values.size()));
}

inline double distance(const double* a, const double* b, size_t count) {
    return std::sqrt(sum_over(count, [=](size_t i) { return squared(a[i] - b[i]); }));
}

}  // namespace cavity::glm

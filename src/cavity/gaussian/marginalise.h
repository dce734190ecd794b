#pragma once

#include <cstddef>

namespace cavity::gaussian {

/// Integrates the first `count` unknowns out of a small Gaussian, leaving their Schur complement in the rest
/// of `matrix`. That is row-major, with `rows` rows of `width` entries: a symmetric square, of which only the
/// upper triangle is used, and then any right-hand sides.
///
/// An unknown whose pivot is not above its entry in `floors` is undetermined. It is skipped, as by a
/// pseudo-inverse, and the result is then false.
inline bool marginalise(double* matrix, size_t rows, size_t width, size_t count, const double* floors) {
    bool is_definite = true;
    for (size_t k = 0; k < count; ++k) {
        const double* __restrict pivot_row = matrix + k * width;
        if (!(pivot_row[k] > floors[k])) {
            is_definite = false;
            continue;
        }
        const double inverse = 1 / pivot_row[k];
        for (size_t i = k + 1; i < rows; ++i) {
            const double weight = pivot_row[i] * inverse;
            if (weight == 0) continue;
            for (size_t j = i; j < width; ++j) matrix[i * width + j] -= weight * pivot_row[j];
        }
    }
    return is_definite;
}

}  // namespace cavity::gaussian

#pragma once

#include <cmath>
#include <vector>

#include "cavity/base/philox.h"
#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

/// A row-major matrix, with the slow and obvious algorithms.
struct PlainMatrix {
    size_t size;
    std::vector<double> entries = std::vector<double>(size * size);

    double& at(size_t i, size_t j) { return entries[i * size + j]; }
    SymmetricMatrix sparse() const { return SymmetricMatrix::from_dense(size, entries); }

    /// Gauss-Jordan, in place.
    PlainMatrix inverse() const {
        PlainMatrix m = *this;
        for (size_t k = 0; k < size; ++k) {
            const double pivot = m.at(k, k);
            m.at(k, k) = 1;
            for (size_t j = 0; j < size; ++j) m.at(k, j) /= pivot;
            for (size_t i = 0; i < size; ++i) {
                const double weight = m.at(i, k);
                if (i == k || weight == 0) continue;
                m.at(i, k) = 0;
                for (size_t j = 0; j < size; ++j) m.at(i, j) -= weight * m.at(k, j);
            }
        }
        return m;
    }
};

/// Walk-summable, with entries of both signs and rows of unlike scales. A `density` of 0 gives a forest.
inline PlainMatrix random_precision_matrix(size_t size, double density, uint64_t seed) {
    RandomStream random(seed, 0);
    PlainMatrix m{size};
    for (size_t i = 0; i < size; ++i) {
        m.at(i, i) += 0.05 + random.uniform();
        const size_t parent = random.below(i + 1);
        for (size_t j = 0; j < i; ++j) {
            if (j != parent && random.uniform() >= density) continue;
            m.at(i, j) = m.at(j, i) = 2 * random.uniform() - 1;
            for (const size_t k : {i, j}) m.at(k, k) += std::abs(m.at(i, j));
        }
    }
    for (size_t i = 0; i < size; ++i) {
        const double scale = std::ldexp(1, random.below(4));
        for (size_t j = 0; j < size; ++j) m.at(i, j) *= scale, m.at(j, i) *= scale;
    }
    return m;
}

}  // namespace cavity::gaussian

#pragma once

#include <random>

#include "cavity/parity/binary_matrix.h"
#include "cavity/parity/bits.h"

namespace cavity::parity {

/// Each column is the sum of up to `max_weight` random unit vectors, so some are empty and some are equal.
inline BinaryMatrix random_binary_matrix(std::mt19937& random, size_t rows, size_t columns,
                                         size_t max_weight) {
    BinaryMatrix matrix(rows);
    for (size_t j = 0; j < columns; ++j) {
        Support column(1 + random() % max_weight);
        for (uint32_t& row : column) row = random() % rows;
        cancel_pairs(column);
        matrix.add_column(column);
    }
    return matrix;
}

inline Support random_support(std::mt19937& random, size_t length, double density) {
    Support ones;
    for (uint32_t i = 0; i < length; ++i) {
        if (random() < density * std::mt19937::max()) ones.push_back(i);
    }
    return ones;
}

inline Support support_of_bits(uint64_t bits) {
    Support ones;
    for_each_one(bits, [&](uint32_t place) { ones.push_back(place); });
    return ones;
}

inline BinaryMatrix matrix_of_columns(size_t rows, const std::vector<Support>& columns) {
    BinaryMatrix matrix(rows);
    for (const Support& column : columns) matrix.add_column(column);
    return matrix;
}

}  // namespace cavity::parity

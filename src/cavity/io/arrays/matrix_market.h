#pragma once

#include <string>
#include <string_view>

#include "cavity/base/buffer.h"
#include "cavity/gaussian/symmetric_matrix.h"
#include "cavity/parity/binary_matrix.h"

namespace cavity::io {

/// A real matrix as its nonzero entries, sorted by column and then by row, each once. Indices start at 0.
struct CoordinateMatrix {
    struct Entry {
        uint32_t row;
        uint32_t column;
        double value;
        bool operator==(const Entry&) const = default;
    };

    size_t row_count = 0;
    size_t column_count = 0;
    Buffer<Entry> entries;
    bool symmetric = false;  ///< The file said so. Both triangles are in `entries`.
};

/// Reads the coordinate and array forms, of real, integer or pattern entries, general, symmetric or
/// skew-symmetric. Repeated entries add.
CoordinateMatrix parse_matrix_market(std::string_view text, const std::string& name = "<matrix>");

/// Reads a Matrix Market file of whole numbers, modulo 2.
BinaryMatrix read_binary_matrix(const std::string& path);
BinaryMatrix to_binary_matrix(const CoordinateMatrix& matrix, const std::string& name);

/// `name` stands for the file in error messages.
gaussian::SymmetricMatrix to_symmetric_matrix(const CoordinateMatrix& file, const std::string& name);

}  // namespace cavity::io

#pragma once

#include <string>
#include <vector>

#include "cavity/gaussian/symmetric_matrix.h"
#include "cavity/io/matrix_market.h"

namespace cavity {

/// `name` stands for the file in error messages.
gaussian::SymmetricMatrix to_symmetric_matrix(const CoordinateMatrix& file, const std::string& name);

/// Reads Matrix Market, .npy or CSV.
gaussian::SymmetricMatrix read_symmetric_matrix(const std::string& path);

struct Columns {
    std::vector<double> values;  ///< One column after another.
    size_t count = 1;
};

/// Reads columns of `rows` numbers each. A single one may be written as a row.
Columns read_columns(const std::string& path, size_t rows, std::string_view what);

}  // namespace cavity

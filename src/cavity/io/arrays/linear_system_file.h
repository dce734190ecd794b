#pragma once

#include <string>

#include "cavity/gaussian/symmetric_matrix.h"
#include "cavity/io/arrays/matrix_market.h"
#include "cavity/io/arrays/table_options.h"

namespace cavity {

/// `name` stands for the file in error messages.
gaussian::SymmetricMatrix to_symmetric_matrix(const CoordinateMatrix& file, const std::string& name);

/// Reads Matrix Market, .npy or CSV.
gaussian::SymmetricMatrix read_symmetric_matrix(const std::string& path, const TableOptions& options = {});

}  // namespace cavity

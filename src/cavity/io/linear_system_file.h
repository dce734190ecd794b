#pragma once

#include <string>

#include "cavity/gaussian/symmetric_matrix.h"
#include "cavity/io/table_options.h"

namespace cavity {

/// Reads Matrix Market, .npy or CSV.
gaussian::SymmetricMatrix read_symmetric_matrix(const std::string& path, const TableOptions& options = {});

}  // namespace cavity

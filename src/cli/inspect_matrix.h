#pragma once

#include <optional>
#include <string>

#include "cavity/base/options.h"
#include "cli/report.h"

namespace cavity::cli {

/// Whether the path's extension is that of a matrix, not of a discrete model.
bool is_matrix_path(const std::string& path);

/// What `cavity inspect` says of a precision matrix.
Report inspect_matrix(const std::string& path, std::optional<ByteCount> memory_limit);

}  // namespace cavity::cli

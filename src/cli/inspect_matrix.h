#pragma once

#include <string>
#include <variant>

#include "cavity/gaussian/certificate.h"
#include "cavity/graph/factor_graph.h"
#include "cavity/parity/binary_matrix.h"
#include "cavity/syndrome/decoder.h"
#include "cli/report.h"

namespace cavity::cli {

/// Tells the two apart by the extension or, where that names no format, by the file's first word.
std::variant<FactorGraph, gaussian::SymmetricMatrix> load_model_or_matrix(const std::string& path);

/// What `cavity inspect` says of a precision matrix.
Report inspect_matrix(const gaussian::SymmetricMatrix& a, gaussian::CertificateOptions options);

/// What it says of a parity-check matrix.
/// What the default decoder will do with it.
Report inspect_error_model(const FoldedModel& model);
Report inspect_check_matrix(const BinaryMatrix& checks);

}  // namespace cavity::cli

#pragma once

#include "cavity/io/output.h"
#include "cavity/simulate/error_rates.h"

namespace cavity {

/// `format` is "table", "json" or "csv". Each holds all that a run needs to resume.
void write_error_rates(const ErrorRates& rates, std::string_view format, Output& out);

/// Reads any of those three formats. Error messages call the text `name`.
ErrorRates parse_error_rates(std::string_view text, const std::string& name);
ErrorRates read_error_rates(const std::string& path);

}  // namespace cavity

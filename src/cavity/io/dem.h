#pragma once

#include <string>
#include <string_view>

#include "cavity/syndrome/error_model.h"

namespace cavity {

/// The most errors, targets and loop turns that a detector error model may come to when its loops are
/// unrolled.
constexpr size_t kMaxUnrolledDem = size_t{1} << 28;

/// Reads a detector error model in Stim's text format. Loops are unrolled, the parts that `^` joins are
/// summed, and mechanisms with the same detectors and observables become one column, in the order of their
/// first appearance.
ErrorModel parse_dem(std::string_view text, const std::string& name = "<model>");
ErrorModel read_dem(const std::string& path);

}  // namespace cavity

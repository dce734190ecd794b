#pragma once

#include <string>
#include <string_view>

#include "cavity/io/output.h"
#include "cavity/syndrome/folded_model.h"

namespace cavity {

/// The most errors, targets and loop turns that a detector error model may come to when its loops are
/// unrolled.
constexpr size_t kMaxUnrolledDem = size_t{1} << 28;

/// Reads a detector error model in Stim's text format. Loops are unrolled, the parts that `^` joins are
/// summed, and mechanisms with the same detectors and observables become one column, in the order of their
/// first appearance.
ErrorModel parse_dem(std::string_view text, const std::string& name = "<model>");
ErrorModel read_dem(const std::string& path);

/// The most detectors in a model that stays folded.
constexpr uint64_t kMaxFoldedDetectors = uint64_t{1} << 52;

/// The same, but loops that shift the detectors stay folded, and `kMaxUnrolledDem` applies to them only when
/// they are unrolled. A model without such loops takes its rounds from the detectors' coordinates.
FoldedModel parse_folded_dem(std::string_view text, const std::string& name = "<model>");
FoldedModel read_folded_dem(const std::string& path);

/// Writes the model of `text` with other priors for its `Mechanisms`, and so with its loops unrolled. Its
/// coordinates, tags and decompositions are kept.
void rewrite_dem(std::string_view text, std::span<const double> priors, Output& out);

}  // namespace cavity

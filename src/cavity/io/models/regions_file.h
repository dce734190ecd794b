#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cavity/graph/factor_graph.h"

namespace cavity::io {

/// Reads sets of variables: a set of names on each line, or a JSON list of lists. "-" is standard input.
std::vector<std::vector<VariableId>> load_regions(const std::string& path, const FactorGraph& model);

/// `name` stands for the text in error messages.
std::vector<std::vector<VariableId>> parse_regions(std::string_view text, const FactorGraph& model,
                                                   const std::string& name = "<text>");

}  // namespace cavity::io

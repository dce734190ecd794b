#pragma once

#include <string>
#include <string_view>

#include "cavity/graph/evidence.h"

namespace cavity {

/// Reads a UAI .evid file in either layout, or a JSON object that gives variables a state (`"rain": "yes"`),
/// a likelihood (`"rain": [0.8, 0.1]`) or `null`. The content decides which. "-" is standard input.
Evidence load_evidence(const std::string& path, const FactorGraph& model);

/// Reads evidence from text, as `load_evidence` does from a file. Error messages call the text `name`.
Evidence parse_evidence(std::string_view text, const FactorGraph& model, const std::string& name = "<text>");

/// Reads a UAI .query file: a count, and then that many indices of variables. A repeated index counts once.
std::vector<VariableId> load_query(const std::string& path, const FactorGraph& model);

/// Reads a query from text, as `load_query` does from a file. Error messages call the text `name`.
std::vector<VariableId> parse_query(std::string_view text, const FactorGraph& model,
                                    const std::string& name = "<text>");

}  // namespace cavity

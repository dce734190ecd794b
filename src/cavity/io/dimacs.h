#pragma once

// The DIMACS formats for formulas (.cnf) and graphs (.col). Both count from 1.

#include <string>
#include <string_view>

#include "cavity/io/output.h"
#include "cavity/survey/formula.h"
#include "cavity/survey/graph.h"

namespace cavity {

/// The `p` line may be absent. If it is there its counts must hold, since a file cut short would otherwise
/// pass for an easier formula. Reading stops at SATLIB's `%`.
survey::Formula parse_cnf(std::string_view text, const std::string& name = "<formula>");
survey::Formula read_cnf(const std::string& path);
void write_cnf(const survey::Formula& formula, Output& out);

/// The `p` line may be absent, and may count each edge once or twice.
survey::Graph parse_col(std::string_view text, const std::string& name = "<graph>");
survey::Graph read_col(const std::string& path);
void write_col(const survey::Graph& graph, Output& out);

}  // namespace cavity

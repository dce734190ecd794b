#pragma once

// Surveys suit problems that are locally trees, as large random ones are. Designed problems are full of short
// loops, hubs or two-literal clauses, and suit a complete solver. These tests only order the engines.

#include "cavity/survey/formula.h"
#include "cavity/survey/graph.h"

namespace cavity::survey {

bool looks_random(const Formula& formula);
bool looks_random(const Graph& graph);

/// The variables that are in far more clauses than the rest.
std::vector<uint32_t> find_hubs(const Formula& formula);

}  // namespace cavity::survey

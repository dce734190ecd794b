#pragma once

#include "cavity/survey/formula.h"
#include "cavity/survey/graph.h"

namespace cavity::survey {

/// Draws round(alpha N) independent clauses, each on k distinct variables with uniform signs. A seed gives
/// the same formula on every processor.
Formula random_formula(size_t variables, double alpha, size_t k, uint64_t seed);

/// Draws uniformly among the graphs with N vertices and round(mean_degree N / 2) edges.
Graph random_graph(size_t vertices, double mean_degree, uint64_t seed);

}  // namespace cavity::survey

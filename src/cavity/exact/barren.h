#pragma once

#include <vector>

#include "cavity/graph/factor_graph.h"

namespace cavity::exact {

/// The variables that sum out to exactly 1, one after another: each is not `needed`, and lies in one
/// remaining factor, which is a normalised distribution over it. In a Bayesian network, those with no needed
/// descendant.
std::vector<bool> find_barren(const FactorGraph& model, const std::vector<bool>& needed);

}  // namespace cavity::exact

#pragma once

#include <vector>

#include "cavity/graph/evidence.h"

namespace cavity::exact {

/// The variables that sum out to exactly 1, one after another: each has no evidence, is not `needed`, and
/// lies in one remaining factor, which is a normalised distribution over it. In a Bayesian network, those
/// with no needed descendant.
std::vector<bool> find_barren(const FactorGraph& model, const Evidence& evidence,
                              std::span<const VariableId> needed);

}  // namespace cavity::exact

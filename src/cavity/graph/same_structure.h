#pragma once

#include "cavity/graph/factor_graph.h"

namespace cavity::graph {

/// Throws an `InputError` that names the first difference, unless `model` has the variables, states, names
/// and scopes of `compiled`. The potentials may differ in every way: in their values, kinds, scales and
/// sharing.
void check_same_structure(const FactorGraph& compiled, const FactorGraph& model);

}  // namespace cavity::graph

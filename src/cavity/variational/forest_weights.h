#pragma once

#include "cavity/variational/node_model.h"

namespace cavity::variational {

/// What tree-reweighted BP needs to know of a distribution over rooted forests of the factor graph. Every
/// variable is in each forest, and each coupling in at least one. It bounds the entropy of any distribution:
///
///     H  <=  Σ_i root_i H(x_i)  +  Σ_a Σ_{i in a} parent_ai H(x_a | x_i).
struct ForestWeights {
    std::vector<double> root;  ///< By variable: the probability that it is a root.
    std::vector<double>
        parent;  ///< By edge: that the table is in the forest, with this variable nearest the root.
    std::vector<double> appearance;  ///< By table: ρ_a = Σ_i parent_ai.

    /// Each forest prefers the tables that are strong, and rare in those before it.
    ForestWeights(const NodeModel& model, Budget& budget);
};

}  // namespace cavity::variational

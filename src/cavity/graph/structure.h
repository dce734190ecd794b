#pragma once

#include <optional>
#include <string>
#include "cavity/graph/factor_graph.h"

namespace cavity {

/// The sizes and the shape of a model.
struct Structure {
    size_t variables = 0, factors = 0, edges = 0;
    size_t most_states = 0, largest_arity = 0, largest_degree = 0;
    /// These count the entries of dense and sparse tables. A shared table counts once.
    size_t table_entries = 0, zero_entries = 0;
    size_t components = 0;
    size_t independent_cycles = 0;  ///< 0 for a forest.
    bool is_bayesian_network = false;

    explicit Structure(const FactorGraph& model);
};

/// Says why the model is not a Bayesian network, or returns nothing if it is one. A network has one
/// normalised conditional factor per variable, and no directed cycle. A conditional counts as normalised if
/// the sum of each row is within `slack` of 1, on top of float64's rounding.
std::optional<std::string> why_not_bayesian(const FactorGraph& model, double slack = 0);

}  // namespace cavity

#pragma once

#include <optional>
#include <string>
#include "cavity/graph/factor_graph.h"

namespace cavity {

/// The sizes and the shape of a model.
struct Structure {
    size_t variables = 0, factors = 0, edges = 0;
    size_t most_states = 0, largest_arity = 0, largest_degree = 0;
    /// Of the dense and sparse tables, a shared one counting once.
    size_t table_entries = 0, zero_entries = 0;
    size_t components = 0;
    size_t independent_cycles = 0;  ///< 0 for a forest.
    bool is_bayesian_network = false;

    explicit Structure(const FactorGraph& model);
};

/// Why the model is not one normalised conditional factor per variable with no directed cycle; nothing if it
/// is.
std::optional<std::string> why_not_bayesian(const FactorGraph& model, double slack = 0);

}  // namespace cavity

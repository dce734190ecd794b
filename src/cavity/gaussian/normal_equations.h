#pragma once

// The normal equations J^T J x = J^T value of a `LinearModel`. Forming them squares the condition number, so
// whatever uses these must check its answer.

#include "cavity/gaussian/elimination/block_graph.h"
#include "cavity/gaussian/linear_model.h"

namespace cavity::gaussian {

/// A node for each variable, and an edge wherever two share a factor.
BlockGraph graph_of_variables(const LinearModel& model);

/// The diagonal of J^T J. Throws `NotPositiveDefinite` if a column of J is zero.
Buffer<double> squared_column_norms(const LinearModel& model);

/// J^T J. It has an entry, if only a zero, wherever two numbers share a factor.
SymmetricMatrix precision_matrix(const LinearModel& model);

/// For each factor on n numbers, the n rows of [J^T J | J^T value].
Lists<double> information_of_factors(const LinearModel& model);

}  // namespace cavity::gaussian

#pragma once

// pgmpy and pyAgrum write the tables of a BAYES file in orders of their own. For the scope `a b c`, whose
// child is c, from the slowest variable to the fastest:
//
//     the standard  a b c
//     pyAgrum       b a c
//     pgmpy         c b a

#include <span>
#include <vector>

#include "cavity/graph/factor_graph.h"

namespace cavity::io {

/// Reverses the parents of a scope, after which a table of pyAgrum's is in the standard order.
void reverse_parents(std::span<VariableId> scope);

/// Transposes a table with `rows` rows. With a row for each state of the child, that turns pgmpy's order into
/// pyAgrum's.
std::vector<double> transposed_table(std::span<const double> table, size_t rows);

/// What the sums of the rows say about tables that were read in the standard order.
enum class OrderBySums { standard, pgmpy, either };
OrderBySums order_by_sums(const FactorGraph& model);

}  // namespace cavity::io

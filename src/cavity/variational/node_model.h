#pragma once

#include "cavity/base/known_size.h"
#include "cavity/variational/variational.h"
#include "cavity/variational/whole_gates.h"

namespace cavity::variational {

/// A `TableModel` seen from its variables: each has a unary term, and its places in the larger tables.
struct NodeModel {
    struct Slot {
        FactorId factor;
        uint32_t place, arity, edge;
        VariableId neighbour;  ///< In a table of two variables, the other.
        const double* square;  ///< That table, if they have as many states; otherwise null.

        uint32_t opposite_edge() const { return edge + 1 - 2 * place; }
    };

    NodeModel(const FactorGraph& model, const Evidence& evidence, Reduction reduction,
              const VariationalOptions& options, Budget& budget);

    /// A row of zeros for each edge of the graph.
    RaggedArray edge_rows() const;
    /// Subtracts the largest entry and returns it. Throws `ImpossibleEvidence` if that is -infinity.
    double subtract_largest(auto&& row) const {
        double largest = kLogZero;
        for (const double entry : row) largest = std::max(largest, entry);
        if (largest == kLogZero) evidence.fail_as_impossible();
        for (double& entry : row) entry -= largest;
        return largest;
    }

    WholeGates gates;
    tables::TableModel tables;
    const FactorGraph& graph = tables.graph;
    const Evidence& evidence;
    RaggedArray unary;
    Lists<Slot> slots;
    std::vector<FactorId> couplings;  ///< The tables on two variables or more.
    /// The work of sending every message once, in the units of a `Budget`.
    double sweep_work = 0;
    double work_per_variable = 0;  ///< The mean variable's part of that.
};

}  // namespace cavity::variational

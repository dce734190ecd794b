#pragma once

#include "cavity/base/known_size.h"
#include "cavity/variational/variational.h"
#include "cavity/variational/whole_gates.h"

namespace cavity {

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
    TableModel tables;
    const FactorGraph& graph = tables.graph;
    const Evidence& evidence;
    RaggedArray unary;
    Lists<Slot> slots;
    std::vector<FactorId> couplings;  ///< The tables on two variables or more.
    /// Of sending every message once, in the units of a `Budget`.
    double sweep_work = 0;
};

/// Spends a sweep's work in pieces, so that a long one can be cancelled, or ended early.
class SweepMeter {
  public:
    /// A sweep costs `weight` times the model's `sweep_work`.
    SweepMeter(const NodeModel& model, double weight, Budget& budget);

    /// Call it for each variable. Returns false once the budget is spent.
    bool step() {
        if (++steps_ >= period_) has_more_ = budget_.spend(std::exchange(steps_, 0) * work_per_step_);
        return has_more_;
    }

  private:
    Budget& budget_;
    double work_per_step_;
    size_t period_, steps_ = 0;
    bool has_more_ = true;
};

}  // namespace cavity

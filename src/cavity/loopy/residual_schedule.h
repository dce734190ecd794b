#pragma once

#include "cavity/graph/adjacency.h"
#include "cavity/loopy/sweep.h"
#include "cavity/schedule/residual_queue.h"

namespace cavity {

/// Residual belief propagation (Elidan, McGraw and Koller, 2006), with nodes in the queue rather than
/// messages.
///
/// A node's priority is the change in its inputs since its last update, divided by what an update costs. So a
/// hub waits for its neighbours, and the work stays linear.
class ResidualSchedule {
  public:
    /// `layout` must have one node in each block.
    ResidualSchedule(const FactorGraph& model, const Layout& layout);

    /// Whether no node has heard of a change above the tolerance.
    bool is_settled() const { return queue_.empty(); }
    /// Updates every variable, then every factor, and queues what that unsettles. Only this proves
    /// convergence.
    SweepReport sweep_all(const SweepKernels& kernels, const SweepArrays& arrays, double tolerance);
    /// Updates from the queue until it is empty, or for the work of one sweep.
    SweepReport sweep_queue(const SweepKernels& kernels, const SweepArrays& arrays, double tolerance);

  private:
    static constexpr uint32_t kSeveral = ~uint32_t{0};

    SweepReport update_factor(uint32_t block, const SweepKernels& kernels, const SweepArrays& arrays);
    SweepReport update_variable(VariableId variable, const SweepKernels& kernels, const SweepArrays& arrays);
    void unsettle(uint32_t node, uint32_t cause, double change);
    size_t cost(uint32_t node) const;

    const FactorGraph& model_;
    const Layout& layout_;
    Adjacency adjacency_;
    /// The nodes are the variables, then the factor blocks. A factor that sends no messages has `kSeveral`.
    std::vector<uint32_t> node_of_factor_;
    std::vector<double> pending_;
    /// The neighbour that caused all of a node's pending change. It learns nothing from the update.
    std::vector<uint32_t> cause_;
    ResidualQueue queue_;
    double tolerance_ = 0;
};

}  // namespace cavity

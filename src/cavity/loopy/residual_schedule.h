#pragma once

#include "cavity/loopy/sweep.h"
#include "cavity/schedule/residual_queue.h"

namespace cavity::loopy {

/// Residual belief propagation (Elidan, McGraw and Koller, 2006), with nodes in the queue rather than
/// messages.
///
/// A node's priority is the change in its inputs since its last update, divided by its degree. So a hub waits
/// for its neighbours, and the work stays linear. Nodes of one block that come up together share a vector.
class ResidualSchedule {
  public:
    /// In the sequential `layout` the factors of a block share no variable, so they act as if in turn.
    ResidualSchedule(const Catalog& catalog, const Layout& layout);

    /// Whether the queue has stopped finding changes above the tolerance.
    bool is_settled() const { return is_quiet_ || queue_.empty(); }
    /// Updates every variable, then every factor, and queues what that unsettles. Only this proves
    /// convergence.
    SweepReport sweep_all(const SweepKernels& kernels, MessageArrays arrays, double tolerance);
    /// Updates from the queue until it is empty, or for the work of one sweep.
    SweepReport sweep_queue(const SweepKernels& kernels, MessageArrays arrays, double tolerance);

  private:
    static constexpr uint32_t kSeveral = ~uint32_t{0};

    /// The lanes of the variable blocks, then those of the factor blocks.
    struct Node {
        uint32_t first_neighbour = 0;
        float inverse_degree = 0;
        float change = 0;
        /// The neighbour that caused all of `change`. It learns nothing from the update.
        uint32_t cause = kSeveral;
    };

    std::span<const uint32_t> neighbours(uint32_t node) const {
        return {neighbours_.data() + nodes_[node].first_neighbour,
                neighbours_.data() + nodes_[node + 1].first_neighbour};
    }
    void begin_sweep(MessageArrays& arrays, double tolerance);
    void unsettle(uint32_t node, uint32_t cause, float change);
    /// `lanes` has a bit for each node to update, from `first` on.
    SweepReport update_factors(uint32_t first, uint32_t lanes, const SweepKernels& kernels,
                               MessageArrays& arrays);
    SweepReport update_variables(uint32_t first, uint32_t lanes, const SweepKernels& kernels,
                                 const MessageArrays& arrays);

    const Layout& layout_;
    uint32_t first_factor_;
    Buffer<Node> nodes_;
    Buffer<uint32_t> neighbours_;
    PackedArray residuals_;
    size_t largest_arity_ = 0;
    schedule::ResidualQueue queue_;
    double tolerance_ = 0;
    bool is_quiet_ = false;
};

/// An update from the queue costs as much as tens in a sweep. So on a large model the residual schedule opens
/// with sequential sweeps, for as long as much of the model is changing and they make progress.
class OpeningSweeps {
  public:
    static bool suit(const Layout& layout);

    /// Updates a sample of the factors ahead of a sweep, to see how many of them still change.
    SweepReport sample(const SweepKernels& kernels, MessageArrays arrays, double tolerance);
    /// Takes the sweep's report.
    void judge(const SweepReport& report);
    /// A few wasted sweeps cost less than setting up the queue, and may be the last.
    bool are_over() const { return wasted_ == kMostWasted; }

  private:
    static constexpr size_t kMostWasted = 6;

    bool is_broad_ = true;
    double residual_sum_ = HUGE_VAL;
    size_t wasted_ = 0;
};

}  // namespace cavity::loopy

#pragma once

// TRW-S for tables of any arity (Kolmogorov, 2006 and 2015). For any numbers n_ai(x_i),
//
//     max ln p  <=  Σ_i max (θ_i - Σ_a n_ai)  +  Σ_a max (θ_a + Σ_i n_ai).
//
// A variable gathers the max-marginals of its tables, and deals their sum out to those that have a variable
// later in the sweep. No step raises the bound.

#include "cavity/graph/domains.h"
#include "cavity/variational/node_model.h"
#include "cavity/variational/slot_kernels.h"

namespace cavity::variational {

class DualDescent {
  public:
    DualDescent(const NodeModel& model, Budget& budget);

    /// Forwards, then backwards. Returns false if the budget ran out first.
    bool sweep();
    /// An upper bound on the largest `log_value` of the model's graph.
    double bound();

    /// Fixes the variables one by one, each at its best state given those before, and then changes single
    /// variables while that gains. Zeros are propagated, with a bounded amount of backtracking; if that does
    /// not do, the assignment has no weight. Throws `ImpossibleEvidence` if the search proves that none has.
    std::vector<State> decode();
    /// Holds some variables at their states in an assignment of positive weight, and solves for the rest, on
    /// which the relaxation is tighter. The messages are left as they were.
    std::vector<State> redecode(std::span<const State> assignment, FunctionRef<bool(VariableId)> is_held,
                                size_t sweeps);

  private:
    template <typename States>
    void update(VariableId variable, States states, bool is_backward);
    auto all_messages() const {
        return [this](size_t edge, VariableId) { return messages_[edge].data(); };
    }
    /// `states` holds `kUnobserved` for variables that are not fixed.
    void score(VariableId variable, std::span<const int32_t> states, const graph::Domains* domains);
    std::vector<State> complete(std::vector<int32_t> states);
    void fix_in_order(std::span<int32_t> states);
    void search(std::span<int32_t> states);
    void polish(std::span<int32_t> states);

    const NodeModel& model_;
    const FactorGraph& graph_;
    Budget& budget_;
    RaggedArray messages_;  ///< n, by edge. A state that cannot occur has -infinity.
    graph::Domains domains_;
    std::vector<uint32_t> conflicts_;  ///< How often a choice for each variable has failed.
    size_t decodings_ = 0;
    SlotKernels kernels_{graph_};
    std::vector<double> belief_, masked_, raised_;
    std::vector<size_t> masked_starts_;
};

}  // namespace cavity::variational

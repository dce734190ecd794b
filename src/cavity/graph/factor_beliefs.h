#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"

namespace cavity::graph {

/// Builds the factor beliefs b_a(x_a) ∝ ψ_a(x_a) Π_i n_{i→a}(x_i), and from them the energy and the entropy.
class FactorBeliefs {
  public:
    /// A structured or sparse factor with a larger table gets an empty row.
    static constexpr size_t kMaxExpandedEntries = size_t{1} << 20;

    explicit FactorBeliefs(const FactorGraph& model);

    /// A row for each factor, as long as its belief.
    static RaggedArray rows_for(const FactorGraph& model, double fill);

    /// `read(slot, message)` writes ln n. Each factor with a variable is set once, in any order.
    void set(FactorId factor, FunctionRef<void(size_t, std::span<double>)> read);
    /// An alternative to `set` that gives the belief itself: for each entry of the table or, where that is
    /// too large, for each entry that a sparse factor lists. It is ignored for other factors with too large a
    /// table.
    void set_belief(FactorId factor, std::span<const double> belief);

    /// Moves the results into an answer that has its marginals and log Z. The free energy stays absent if it
    /// depends on a table that was not expanded.
    void finish(const Evidence& evidence, Answer& answer);

  private:
    const FactorGraph& model_;
    RaggedArray beliefs_;
    long double energy_ = 0;
    bool energy_known_ = true;
    std::vector<State> assignment_;
    std::vector<size_t> starts_;
    std::vector<double> messages_, weights_;
};

}  // namespace cavity::graph

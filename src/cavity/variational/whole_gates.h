#pragma once

#include "cavity/tables/table_model.h"

namespace cavity::variational {

/// The noisy-ORs that are too large for tables. Splitting one would keep its sums but not its maxima, so for
/// a maximum they are set aside while the tables are made, and then join those as they are.
class WholeGates {
  public:
    /// The model must outlive it.
    WholeGates(const FactorGraph& model, const Evidence& evidence, Reduction reduction);

    /// The model without them.
    const FactorGraph& rest() const { return rest_ ? *rest_ : model_; }
    /// Adds them to the tables of `rest`. Each gets a new variable for its output, so that its scope ascends.
    void add_to(tables::TableModel& tables) const;

  private:
    const FactorGraph& model_;
    std::vector<FactorId> gates_;
    std::optional<FactorGraph> rest_;
};

}  // namespace cavity::variational

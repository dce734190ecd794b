#pragma once

#include "cavity/base/budget.h"
#include "cavity/base/semiring.h"
#include "cavity/graph/answer.h"
#include "cavity/tables/reduced_model.h"

namespace cavity::tables {

/// A model and its evidence in the one form that region and variational methods work on: tables of logarithms
/// over the free variables of a `ReducedModel`.
///
/// Each table has at least one variable, an ascending scope and a largest entry of 0, and may be read
/// `kTablePadding` entries beyond its end. Equal tables are stored once. The model must outlive this.
class TableModel {
  public:
    enum class Scopes {
        reduced,  ///< Large structured factors become small ones over new variables, which come last.
        merged,   ///< The same, and a table joins one whose scope holds its own. Unary ones join each other.
        whole,    ///< Each factor with a free variable becomes one table on all of those, in order.
    };

    /// Throws `ImpossibleEvidence`, or `LimitError` if the tables pass `memory_limit` (0: all memory).
    TableModel(const FactorGraph& model, const Evidence& evidence, Reduction reduction, Scopes scopes,
               size_t memory_limit, Budget& budget);

    const FactorGraph& original() const { return original_; }
    /// The free variable that one of the original's is, or `kNoVariable`.
    VariableId free_variable(VariableId variable) const { return reduced_.free_variable(variable); }
    /// The states that are left to one of the original's variables.
    std::span<const State> states(VariableId variable) const { return reduced_.states(variable); }
    /// The inverse of `free_variable`; `kNoVariable` for a new variable.
    VariableId original_variable(VariableId free) const {
        return free < originals_.size() ? originals_[free] : kNoVariable;
    }

    /// These translate results on the free variables to the original's variables and states.
    RaggedArray expand_marginals(const RaggedArray& marginals) const;
    std::vector<State> expand_assignment(std::span<const State> assignment) const;
    /// `table` lies on those of the original's `variables` that are free, in ascending order.
    std::vector<double> expand_table(std::span<const VariableId> variables,
                                     std::span<const double> table) const;

    FactorGraph graph;
    double log_constant = 0;
    /// The sum over the tables of the largest finite entry less the least: no exact message spans more.
    double log_range = 0;
    double bytes = 0;

    /// Covers the rounding errors of a sum of about one term for each table, whose result is `log_value`.
    double rounding_slack(double log_value) const;

  private:
    class Builder;

    const FactorGraph& original_;
    std::optional<FactorGraph> decomposed_;
    ReducedModel reduced_;
    std::vector<VariableId> originals_;
    double log_magnitude_ = 0;
};

}  // namespace cavity::tables

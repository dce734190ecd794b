#pragma once

#include <memory>
#include <memory_resource>

#include "cavity/exact/interaction_graph.h"
#include "cavity/exact/table_walk.h"
#include "cavity/graph/evidence.h"

namespace cavity {

/// A model as plain tables over its *free* variables, after the evidence and the hard zeros have ruled states
/// out.
///
/// A variable with one state left is fixed and not free. The others keep only their possible states,
/// renumbered from 0. A factor loses the variables that it no longer depends on. The model and the evidence
/// must outlive this.
class ReducedModel {
  public:
    struct Table {
        const double* values;  ///< In the order of its scope. Factors that share a potential share these.
        Scale scale;
    };

    /// Leaves out the `barren` variables, if any are given, with their factors.
    /// Throws `ImpossibleEvidence`, or `LimitError` where the tables would pass `memory_limit`.
    ReducedModel(const FactorGraph& model, const Evidence& evidence, const std::vector<bool>& barren,
                 size_t memory_limit);

    /// Adds a scope with no table, over those of some of the model's variables that are free.
    void add_region(std::span<const VariableId> variables);
    /// Forgets all that is not connected to one of these free variables. Returns whether anything went.
    /// Regions keep their order, and must be empty or connected to one.
    bool keep_connected_to(std::span<const VariableId> roots);

    /// The free variable that one of the model's is, or `kNoVariable`.
    VariableId free_variable(VariableId variable) const { return free_variables_[variable]; }
    /// The states that are left to one of the model's variables.
    std::span<const State> states(VariableId variable) const {
        return {states_.data() + domains_[variable].first, domains_[variable].count};
    }
    /// 0, 1, ..., count - 1, for up to the most states that a variable has.
    std::span<const State> all_states(State count) const { return {states_.data(), count}; }
    /// Writes the model's first `assignment.size()` variables from the free ones.
    void expand_assignment(std::span<const State> free_states, std::span<State> assignment) const;
    double bytes() const;

    std::vector<State> cardinalities;  ///< Of the free variables.
    Lists<VariableId> scopes;          ///< Those of the tables, then the regions.
    std::vector<Table> tables;
    long double log_constant = 0;  ///< Of the factors left with no variable.

  private:
    struct Domain {
        size_t first;
        State count;
    };

    void find_domains(const FactorGraph& model, const Evidence& evidence, const std::vector<bool>& barren);
    /// `expanded` is where a potential that is not a table keeps its full table, once that is made.
    void add_factor(std::span<const VariableId> scope, const PotentialView& potential,
                    const double** expanded);
    void slice(std::span<const VariableId> scope, const PotentialView& potential, double* result);
    void evaluate(std::span<const VariableId> scope, const PotentialView& potential, double* result) const;
    void drop_ignored_variables(Table& table, size_t size);
    double* allocate(double entries);

    std::vector<VariableId> free_variables_;
    std::vector<Domain> domains_;
    std::vector<State> states_;
    std::unique_ptr<std::pmr::monotonic_buffer_resource> arena_;
    double arena_bytes_ = 0;
    size_t memory_limit_;
    std::vector<WalkAxis> axes_;
};

}  // namespace cavity

#pragma once

#include <memory>
#include <memory_resource>

#include "cavity/base/budget.h"
#include "cavity/base/function_ref.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"
#include "cavity/orders/interaction_graph.h"
#include "cavity/tables/table_walk.h"

namespace cavity::tables {

/// Where each variable's states start in one list of them all, and then the length of that list.
std::vector<size_t> first_states(std::span<const State> cardinalities);

/// A model as plain tables over its *free* variables, after the evidence and the hard zeros have ruled states
/// out.
///
/// A variable with one state left is fixed and not free. The others keep only their possible states,
/// renumbered from 0. A factor loses the variables that it no longer depends on. The model and the evidence
/// must outlive this.
class ReducedModel {
  public:
    static constexpr FactorId kEvidence = ~FactorId{0};

    struct Table {
        /// In the order of its scope. Null where writing them out would take long: that waits for `entries`,
        /// until the model is known to fit.
        const double* values;
        Scale scale;
        FactorId factor;  ///< `kEvidence` for a likelihood.
    };

    /// Leaves out the `barren` variables, if any are given, with their factors.
    /// Throws `ImpossibleEvidence`, or `LimitError` for a factor too large to be a table.
    ReducedModel(const FactorGraph& model, const Evidence& evidence, const std::vector<bool>& barren);

    /// Only a structure, to which the caller adds scopes and tables. Tables with no values differ by
    /// `factor`.
    explicit ReducedModel(std::vector<State> cardinalities) : cardinalities(std::move(cardinalities)) {}

    /// A table's entries, which are written into `room` if they had to wait.
    const double* entries(const Table& table, Buffer<double>& room, Budget& budget) const;
    /// Equal for tables of one shape whose entries are known to be equal.
    std::pair<const double*, uint64_t> identity(const Table& table) const;

    /// Adds a scope with no table, over those of some of the model's variables that are free.
    void add_region(std::span<const VariableId> variables);
    /// Forgets all that is not connected to one of these free variables. Returns the factors that went, or
    /// nothing if no variable did. Regions keep their order, and must be empty or connected to one.
    std::optional<std::vector<FactorId>> keep_connected_to(std::span<const VariableId> roots);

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
    /// A row for each of `variables`, and an empty one for the rest of `model`'s. `row_of(free)` gives the
    /// numbers for the states that are left. A fixed variable's state gets `certain`, and those ruled out 0.
    RaggedArray expand_rows(const FactorGraph& model, std::span<const VariableId> variables, double certain,
                            FunctionRef<const double*(VariableId)> row_of) const;
    double bytes() const;

    std::vector<State> cardinalities;  ///< The states left to each free variable.
    Lists<VariableId> scopes;          ///< Those of the tables, then the regions.
    std::vector<Table> tables;
    long double log_constant = 0;  ///< ln of the product of the factors that have no free variable.

  private:
    struct Domain {
        size_t first;
        State count;
    };

    void find_domains(const FactorGraph& model, const Evidence& evidence, const std::vector<bool>& barren);
    /// Appends the free variables of a scope to the open one in `scopes`, and returns the size of a table on
    /// them.
    size_t open_scope(std::span<const VariableId> scope);
    void close_scope(Table table, size_t size);
    void slice(std::span<const VariableId> scope, std::span<const State> shape, const double* table,
               double* result) const;
    void evaluate(FactorId factor, double* result, Budget* budget) const;
    void drop_ignored_variables(Table& table, size_t size);
    double* allocate(size_t entries);

    const FactorGraph* model_ = nullptr;
    std::vector<VariableId> free_variables_;
    std::vector<Domain> domains_;
    std::vector<State> states_;
    std::unique_ptr<std::pmr::monotonic_buffer_resource> arena_;
    size_t arena_entries_ = 0, largest_waiting_ = 0;
};

}  // namespace cavity::tables

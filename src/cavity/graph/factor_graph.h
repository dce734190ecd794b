#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cavity/base/buffer.h"
#include "cavity/graph/names.h"
#include "cavity/graph/potential_pool.h"

namespace cavity {

using FactorId = uint32_t;

/// A discrete model p(x) = Π_a ψ_a(x_a) / Z, built up from variables and factors.
///
/// A call that throws `InputError` leaves the model as it was. Spans and views last until the next change.
class FactorGraph {
  public:
    VariableId add_variable(State states, std::string name = {});
    VariableId add_variable(std::string name, std::vector<std::string> state_names);
    /// Adds unnamed variables and returns the first.
    VariableId add_variables(size_t count, State states);
    VariableId add_variables(std::span<const State> cardinalities);

    /// Stores a potential that many factors can share.
    PotentialId add_potential(const PotentialView& potential);

    FactorId add_factor(std::span<const VariableId> scope, PotentialId potential);
    FactorId add_factor(std::span<const VariableId> scope, const PotentialView& potential);
    /// Adds a factor with a dense table. The last variable of the scope runs fastest in `entries`.
    FactorId add_table(std::span<const VariableId> scope, std::span<const double> entries,
                       Scale scale = Scale::linear);

    /// Adds a factor for each scope, all with one potential, and returns the first. `scopes` is concatenated.
    FactorId add_factors(std::span<const VariableId> scopes, const PotentialView& shared);
    /// The same with the potential raised to a power for each scope, which multiplies its costs. The
    /// potential must be a table, Potts or truncated, and the `strengths` must not be negative.
    FactorId add_factors(std::span<const VariableId> scopes, const PotentialView& potential,
                         std::span<const double> strengths);
    /// Adds a factor with its own table for each scope. `entries` concatenates the tables, all of one shape.
    FactorId add_tables(std::span<const VariableId> scopes, std::span<const State> shape,
                        std::span<const double> entries, Scale scale = Scale::linear);

    /// Adds P(child | parents), the child running fastest in `rows`. Rows that miss 1 by rounding are
    /// normalised, and one that is far off is refused.
    FactorId add_conditional(VariableId child, std::span<const VariableId> parents,
                             std::span<const double> rows);
    /// Declares that a factor is the distribution of its last variable given the others. Its numbers stay as
    /// written, so its rows need not sum to 1.
    void mark_conditional(FactorId factor);

    /// Makes room for more factors, with `edges` variables and `entries` table entries among them.
    void reserve(size_t factors, size_t edges, size_t entries);

    /// The same variables, with their names.
    FactorGraph without_factors() const;

    size_t variable_count() const { return cardinalities_.size(); }
    size_t factor_count() const { return potential_ids_.size(); }
    /// An edge joins a factor to one of its variables. A factor's edges count from `first_edge(factor)`.
    size_t edge_count() const { return scopes_.size(); }
    size_t first_edge(FactorId factor) const { return first_edges_[factor]; }

    State cardinality(VariableId variable) const { return cardinalities_[variable]; }
    std::span<const State> cardinalities() const { return cardinalities_; }
    std::span<const VariableId> scope(FactorId factor) const {
        return {scopes_.data() + first_edges_[factor], scopes_.data() + first_edges_[factor + 1]};
    }
    PotentialId potential_id(FactorId factor) const { return potential_ids_[factor]; }
    PotentialView potential(FactorId factor) const { return potentials_[potential_ids_[factor]]; }
    const PotentialPool& potentials() const { return potentials_; }
    bool is_conditional(FactorId factor) const {
        return factor < conditional_.size() && conditional_[factor];
    }

    /// ln Π_a ψ_a(x_a), given a state for every variable.
    double log_value(std::span<const State> assignment) const;

    const Names& names() const { return names_; }
    std::string variable_name(VariableId variable) const { return names_.variable(variable); }
    std::string state_name(VariableId variable, State state) const { return names_.state(variable, state); }
    /// These look a name up, and throw an `InputError` that lists the valid ones.
    VariableId variable(std::string_view name) const;
    State state(VariableId variable, std::string_view name) const;
    /// Throws unless the model has this variable.
    void check_variable(size_t variable) const;

  private:
    void check_new_variables(size_t count, State states) const;
    void check_scopes(std::span<const VariableId> scopes, std::span<const State> shape) const;
    FactorId append_factor(std::span<const VariableId> scope, PotentialId potential);

    Buffer<State> cardinalities_;
    Names names_;
    PotentialPool potentials_;
    Buffer<uint32_t> first_edges_{0};
    Buffer<VariableId> scopes_;
    Buffer<PotentialId> potential_ids_;
    std::vector<bool> conditional_;
};

}  // namespace cavity

#include "cavity/graph/factor_graph.h"

#include <algorithm>
#include <array>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/log_product.h"
#include "cavity/base/spelling.h"
#include "cavity/factors/powered_potential.h"
#include "cavity/graph/bayesian_network.h"

namespace cavity {

using namespace graph;

namespace {

std::optional<VariableId> repeated_variable(std::span<const VariableId> scope) {
    constexpr size_t kShortScope = 16;
    if (scope.size() <= kShortScope) {
        for (size_t i = 1; i < scope.size(); ++i) {
            for (size_t j = 0; j < i; ++j) {
                if (scope[i] == scope[j]) return scope[i];
            }
        }
        return std::nullopt;
    }
    std::vector<VariableId> sorted(scope.begin(), scope.end());
    std::ranges::sort(sorted);
    const auto twice = std::ranges::adjacent_find(sorted);
    return twice == sorted.end() ? std::nullopt : std::optional(*twice);
}

size_t count_scopes(std::span<const VariableId> scopes, size_t arity) {
    if (arity == 0) fail("factors that are added together need at least one variable each");
    if (scopes.size() % arity != 0)
        fail("{} variables do not divide into scopes of {}", scopes.size(), arity);
    return scopes.size() / arity;
}

void check_arity(size_t scope, size_t potential) {
    if (scope != potential)
        fail("the potential is a function of {} variables, but the scope has {}", potential, scope);
}

}  // namespace

void FactorGraph::check_new_variables(size_t count, State states) const {
    check_state_count(states);
    if (count > kMaxVariables - variable_count())
        fail<LimitError>("a model has at most {} variables", kMaxVariables);
}

VariableId FactorGraph::add_variable(State states, std::string name) {
    check_new_variables(1, states);
    names_.add(variable_count(), std::move(name), {});
    cardinalities_.push_back(states);
    return variable_count() - 1;
}

VariableId FactorGraph::add_variable(std::string name, std::vector<std::string> state_names) {
    const State states = state_names.size();
    check_new_variables(1, states);
    names_.add(variable_count(), std::move(name), std::move(state_names));
    cardinalities_.push_back(states);
    return variable_count() - 1;
}

VariableId FactorGraph::add_variables(size_t count, State states) {
    check_new_variables(count, states);
    const VariableId first = variable_count();
    names_.check_unnamed(first, count);
    cardinalities_.resize(first + count, states);
    return first;
}

VariableId FactorGraph::add_variables(std::span<const State> cardinalities) {
    for (const State states : cardinalities) check_new_variables(cardinalities.size(), states);
    const VariableId first = add_variables(cardinalities.size(), 1);
    std::ranges::copy(cardinalities, cardinalities_.begin() + first);
    return first;
}

void FactorGraph::check_variable(size_t variable) const {
    if (variable >= variable_count()) {
        fail("there is no variable {}: the model has {}, counted from 0", variable, variable_count());
    }
}

void FactorGraph::check_scopes(std::span<const VariableId> scopes, std::span<const State> shape) const {
    if (edge_count() + scopes.size() > kMaxEdges || factor_count() + scopes.size() >= kMaxEdges) {
        fail<LimitError>("a model has at most {} factors, and as many places in their scopes", kMaxEdges);
    }
    for (size_t first = 0; first < scopes.size(); first += shape.size()) {
        const auto scope = scopes.subspan(first, shape.size());
        for (size_t i = 0; i < scope.size(); ++i) {
            check_variable(scope[i]);
            if (cardinality(scope[i]) != shape[i]) {
                fail("variable '{}' has {} states, but axis {} of the potential has {}",
                     variable_name(scope[i]), cardinality(scope[i]), i, shape[i]);
            }
        }
        if (const auto twice = repeated_variable(scope)) {
            fail("variable '{}' appears twice in one factor", variable_name(*twice));
        }
    }
}

FactorId FactorGraph::append_factor(std::span<const VariableId> scope, PotentialId potential) {
    for (const VariableId variable : scope) scopes_.push_back(variable);
    first_edges_.push_back(scopes_.size());
    potential_ids_.push_back(potential);
    return factor_count() - 1;
}

PotentialId FactorGraph::add_potential(const PotentialView& potential) {
    potential.check();
    return potentials_.add(potential);
}

FactorId FactorGraph::add_factor(std::span<const VariableId> scope, PotentialId potential) {
    if (potential >= potentials_.size())
        fail("there is no potential {}: the model has {}", potential, potentials_.size());
    check_arity(scope.size(), potentials_[potential].arity());
    check_scopes(scope, potentials_[potential].shape);
    return append_factor(scope, potential);
}

FactorId FactorGraph::add_factor(std::span<const VariableId> scope, const PotentialView& potential) {
    check_arity(scope.size(), potential.arity());
    check_scopes(scope, potential.shape);
    return append_factor(scope, add_potential(potential));
}

FactorId FactorGraph::add_table(std::span<const VariableId> scope, std::span<const double> entries,
                                Scale scale) {
    if (scope.size() > kMaxTableArity) {
        fail<LimitError>("a table has {} variables; the limit is {}", scope.size(), kMaxTableArity);
    }
    std::array<State, kMaxTableArity> shape;
    for (size_t i = 0; i < scope.size(); ++i) {
        check_variable(scope[i]);
        shape[i] = cardinality(scope[i]);
    }
    return add_factor(scope,
                      PotentialView{PotentialKind::table, scale, {shape.data(), scope.size()}, entries});
}

FactorId FactorGraph::add_factors(std::span<const VariableId> scopes, const PotentialView& shared) {
    const size_t arity = shared.arity();
    const size_t count = count_scopes(scopes, arity);
    check_scopes(scopes, shared.shape);
    const PotentialId potential = add_potential(shared);
    reserve_more(scopes_, scopes.size());
    for (size_t i = 0; i < count; ++i) append_factor(scopes.subspan(i * arity, arity), potential);
    return factor_count() - count;
}

FactorId FactorGraph::add_factors(std::span<const VariableId> scopes, const PotentialView& potential,
                                  std::span<const double> strengths) {
    const size_t arity = potential.arity(), count = count_scopes(scopes, arity);
    check_scopes(scopes, potential.shape);
    if (strengths.size() != count) fail("there are {} scopes, but {} strengths", count, strengths.size());
    factors::PoweredPotential powers(potential);
    for (const double strength : strengths) powers.at(strength).check();
    require_memory(1.0 * count * potential.values.size_bytes(), "a potential for each strength");
    reserve(count, scopes.size(), count * potential.values.size());
    for (size_t i = 0; i < count; ++i)
        append_factor(scopes.subspan(i * arity, arity), potentials_.add(powers.at(strengths[i])));
    return factor_count() - count;
}

FactorId FactorGraph::add_tables(std::span<const VariableId> scopes, std::span<const State> shape,
                                 std::span<const double> entries, Scale scale) {
    const size_t count = count_scopes(scopes, shape.size());
    check_scopes(scopes, shape);
    PotentialView table{PotentialKind::table, scale, shape};
    if (count * table.table_size() != entries.size()) {
        fail("{} tables of {} entries need {} numbers, but got {}", count, table.table_size(),
             count * table.table_size(), entries.size());
    }
    const size_t size = count == 0 ? 0 : entries.size() / count;
    const auto nth_table = [&](size_t i) {
        table.values = entries.subspan(i * size, size);
        return table;
    };
    for (size_t i = 0; i < count; ++i) nth_table(i).check();
    reserve(count, scopes.size(), entries.size());
    for (size_t i = 0; i < count; ++i) {
        append_factor(scopes.subspan(i * shape.size(), shape.size()), potentials_.add(nth_table(i)));
    }
    return factor_count() - count;
}

FactorId FactorGraph::add_conditional(VariableId child, std::span<const VariableId> parents,
                                      std::span<const double> rows) {
    check_variable(child);
    std::vector<VariableId> scope(parents.begin(), parents.end());
    scope.push_back(child);
    std::vector<double> table(rows.begin(), rows.end());
    const State states = cardinality(child);
    for (size_t row = 0; (row + 1) * states <= table.size(); ++row) {
        if (const double sum = normalise_row(std::span(table).subspan(row * states, states));
            !is_nearly_one(sum)) {
            fail("row {} of the distribution of '{}' sums to {:.6g}, not 1", row, variable_name(child), sum);
        }
    }
    const FactorId factor = add_table(scope, table);
    mark_conditional(factor);
    return factor;
}

void FactorGraph::mark_conditional(FactorId factor) {
    if (factor >= factor_count() || scope(factor).empty())
        fail("there is no factor {} with a variable", factor);
    conditional_.resize(std::max<size_t>(conditional_.size(), factor + 1));
    conditional_[factor] = true;
}

void FactorGraph::reserve(size_t factors, size_t edges, size_t entries) {
    reserve_more(first_edges_, factors);
    reserve_more(potential_ids_, factors);
    reserve_more(scopes_, edges);
    potentials_.reserve(factors, entries);
}

FactorGraph FactorGraph::without_factors() const {
    FactorGraph empty;
    empty.cardinalities_ = cardinalities_;
    empty.names_ = names_;
    return empty;
}

double FactorGraph::log_value(std::span<const State> assignment) const {
    if (assignment.size() != variable_count()) {
        fail("an assignment needs a state for each of {} variables, but got {}", variable_count(),
             assignment.size());
    }
    for (VariableId variable = 0; variable < variable_count(); ++variable) {
        if (assignment[variable] >= cardinality(variable)) {
            fail("variable '{}' has no state {}", variable_name(variable), assignment[variable]);
        }
    }
    // States and entries are scattered in memory. A separate loop for each lets the cache misses overlap.
    constexpr size_t kFactorsAtOnce = 64;
    LogProduct total;
    Buffer<State> states;
    std::array<double, kFactorsAtOnce> entries;
    std::array<Scale, kFactorsAtOnce> scales;
    for (size_t first = 0; first < factor_count(); first += kFactorsAtOnce) {
        const size_t count = std::min(kFactorsAtOnce, factor_count() - first);
        states.resize(first_edge(first + count) - first_edge(first));
        for (size_t i = 0; i < states.size(); ++i) states[i] = assignment[scopes_[first_edge(first) + i]];
        const State* next = states.data();
        for (size_t i = 0; i < count; ++i) {
            const PotentialView view = potential(first + i);
            const std::span local(std::exchange(next, next + view.arity()), view.arity());
            scales[i] = view.lossless_scale();
            entries[i] = view.kind == PotentialKind::table ? view.values[table_index(local, view.shape)]
                                                           : view.at(local, scales[i]);
        }
        for (size_t i = 0; i < count; ++i) {
            if (entries[i] == zero_of(scales[i])) return kLogZero;
            scales[i] == Scale::log ? total.add_log(entries[i]) : total.multiply(entries[i]);
        }
    }
    return total.log();
}

VariableId FactorGraph::variable(std::string_view name) const {
    if (const auto found = names_.find_variable(name, variable_count())) return *found;
    fail("unknown variable '{}'; the model has {}", name,
         variable_count() == 0 ? "none" : list_and_suggest(name, variable_count(), [&](size_t i) {
             return variable_name(i);
         }));
}

State FactorGraph::state(VariableId variable, std::string_view name) const {
    check_variable(variable);
    if (const auto found = names_.find_state(variable, name, cardinality(variable))) return *found;
    fail("variable '{}' has no state '{}'; its states are {}", variable_name(variable), name,
         list_and_suggest(name, cardinality(variable), [&](size_t i) { return state_name(variable, i); }));
}

}  // namespace cavity

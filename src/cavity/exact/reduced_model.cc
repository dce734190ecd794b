#include "cavity/exact/reduced_model.h"

#include <algorithm>
#include <unordered_map>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/graph/domains.h"

namespace cavity {

namespace {

/// The scale in which a potential's entries can all be written down.
Scale natural_scale(const PotentialView& potential) {
    const bool may_underflow =
        potential.kind == PotentialKind::truncated_linear || potential.kind == PotentialKind::noisy_or;
    return may_underflow ? Scale::log : potential.scale;
}

/// Whether a table is the same along an axis of `extent` states that lie `stride` apart.
bool ignores_axis(std::span<const double> table, size_t stride, size_t extent) {
    for (size_t first = 0; first < table.size(); first += stride * extent) {
        const double* slab = &table[first];
        if (!std::equal(slab + stride, slab + stride * extent, slab)) return false;
    }
    return true;
}

}  // namespace

ReducedModel::ReducedModel(const FactorGraph& model, const Evidence& evidence,
                           const std::vector<bool>& barren, size_t memory_limit)
    : arena_(std::make_unique<std::pmr::monotonic_buffer_resource>()), memory_limit_(memory_limit) {
    find_domains(model, evidence, barren);
    scopes.reserve(model.factor_count(), model.edge_count());
    tables.reserve(model.factor_count());
    std::unordered_map<PotentialId, const double*> expanded;
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const auto scope = model.scope(factor);
        if (!barren.empty() && !scope.empty() && barren[scope.back()]) continue;
        const PotentialView potential = model.potential(factor);
        add_factor(scope, potential,
                   potential.kind == PotentialKind::table ? nullptr : &expanded[model.potential_id(factor)]);
    }
    for (const auto& [variable, weights] : evidence.likelihoods) {
        const State states = model.cardinality(variable);
        add_factor({&variable, 1}, {.shape = {&states, 1}, .values = weights}, nullptr);
    }
}

void ReducedModel::find_domains(const FactorGraph& model, const Evidence& evidence,
                                const std::vector<bool>& barren) {
    Domains domains(model);
    domains.apply(evidence);
    if (!domains.propagate()) evidence.fail_as_impossible();

    states_.resize(model.variable_count() == 0 ? 0 : std::ranges::max(model.cardinalities()));
    std::iota(states_.begin(), states_.end(), 0);
    free_variables_.assign(model.variable_count(), kNoVariable);
    domains_.reserve(model.variable_count());
    cardinalities.reserve(model.variable_count());
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        const State count = domains.count(variable);
        const bool has_all = count == model.cardinality(variable);
        domains_.push_back({has_all ? 0 : states_.size(), count});
        for (State state = 0; !has_all && state < model.cardinality(variable); ++state) {
            if (domains.possible(variable)[state] != 0) states_.push_back(state);
        }
        if (count == 1 || (!barren.empty() && barren[variable])) continue;
        free_variables_[variable] = cardinalities.size();
        cardinalities.push_back(count);
    }
}

double* ReducedModel::allocate(double entries) {
    if (entries > kMaxTableEntries) {
        fail<LimitError>("an exact answer needs a factor's full table of {}",
                         format_bytes(entries * sizeof(double)));
    }
    arena_bytes_ += entries * sizeof(double);
    require_memory(arena_bytes_, "an exact answer, for the factors' tables alone,", memory_limit_);
    return static_cast<double*>(
        arena_->allocate(static_cast<size_t>(entries) * sizeof(double), alignof(double)));
}

void ReducedModel::add_factor(std::span<const VariableId> scope, const PotentialView& potential,
                              const double** expanded) {
    double size = 1;
    bool is_whole = true;
    for (size_t slot = 0; slot < scope.size(); ++slot) {
        const State count = domains_[scope[slot]].count;
        size *= count;
        is_whole = is_whole && count == potential.shape[slot];
        if (count > 1) scopes.items.push_back(free_variables_[scope[slot]]);
    }
    Table table{potential.values.data(), natural_scale(potential)};
    if (!is_whole || (expanded != nullptr && *expanded == nullptr)) {
        double* values = allocate(size);
        expanded == nullptr ? slice(scope, potential, values) : evaluate(scope, potential, values);
        table.values = values;
        if (is_whole) *expanded = values;
    } else if (expanded != nullptr) {
        table.values = *expanded;
    }
    drop_ignored_variables(table, static_cast<size_t>(size));
    if (scopes.open().empty()) {
        log_constant += rescale(*table.values, table.scale, Scale::log);
        return;
    }
    scopes.close();
    tables.push_back(table);
}

void ReducedModel::slice(std::span<const VariableId> scope, const PotentialView& potential, double* result) {
    axes_.clear();
    size_t base = 0;
    for (size_t slot = 0, stride = potential.values.size(); slot < scope.size(); ++slot) {
        stride /= potential.shape[slot];
        const auto left = states(scope[slot]);
        if (left.size() == 1) {
            base += stride * left[0];
        } else {
            axes_.push_back({stride, left});
        }
    }
    walk_table(axes_, base, [&](size_t entry) { *result++ = potential.values[entry]; });
}

void ReducedModel::evaluate(std::span<const VariableId> scope, const PotentialView& potential,
                            double* result) const {
    std::vector<State> shape(scope.size()), choice(scope.size(), 0), assignment(scope.size());
    for (size_t slot = 0; slot < scope.size(); ++slot) shape[slot] = domains_[scope[slot]].count;
    do {
        for (size_t slot = 0; slot < scope.size(); ++slot)
            assignment[slot] = states(scope[slot])[choice[slot]];
        *result++ = potential.at(assignment, natural_scale(potential));
    } while (next_assignment(choice, shape));
}

void ReducedModel::drop_ignored_variables(Table& table, size_t size) {
    for (size_t slot = scopes.open().size(), stride = 1; slot-- > 0;) {
        const State extent = cardinalities[scopes.open()[slot]];
        if (!ignores_axis({table.values, size}, stride, extent)) {
            stride *= extent;
            continue;
        }
        size /= extent;
        scopes.items.erase(scopes.items.begin() + static_cast<ptrdiff_t>(scopes.starts.back() + slot));
        if (stride == size) continue;  // The first slab is the whole of the smaller table.
        double* smaller = allocate(size);
        for (size_t first = 0; first < size; first += stride) {
            std::copy_n(table.values + first * extent, stride, smaller + first);
        }
        table.values = smaller;
    }
}

void ReducedModel::add_region(std::span<const VariableId> variables) {
    for (const VariableId variable : variables) {
        if (free_variable(variable) != kNoVariable) scopes.items.push_back(free_variable(variable));
    }
    scopes.close();
}

bool ReducedModel::keep_connected_to(std::span<const VariableId> roots) {
    const InteractionGraph graph = InteractionGraph::of_scopes(cardinalities, scopes);
    std::vector<VariableId> kept;
    std::vector<VariableId> places(graph.size(), kNoVariable);
    const auto keep = [&](VariableId variable) {
        if (places[variable] != kNoVariable) return;
        places[variable] = kept.size();
        kept.push_back(variable);
    };
    std::ranges::for_each(roots, keep);
    for (size_t next = 0; next < kept.size(); ++next)
        std::ranges::for_each(graph.neighbours[kept[next]], keep);
    if (kept.size() == graph.size()) return false;

    cardinalities = graph.induced(kept).cardinalities;
    for (VariableId& variable : free_variables_)
        variable = variable == kNoVariable ? variable : places[variable];
    const Lists<VariableId> old_scopes = std::exchange(scopes, {});
    const std::vector<Table> old_tables = std::exchange(tables, {});
    for (size_t i = 0; i < old_scopes.size(); ++i) {
        if (i < old_tables.size() && places[old_scopes[i][0]] == kNoVariable) continue;
        if (i < old_tables.size()) tables.push_back(old_tables[i]);
        for (const VariableId variable : old_scopes[i]) scopes.items.push_back(places[variable]);
        scopes.close();
    }
    return true;
}

void ReducedModel::expand_assignment(std::span<const State> free_states, std::span<State> assignment) const {
    for (VariableId variable = 0; variable < assignment.size(); ++variable) {
        const VariableId free = free_variable(variable);
        assignment[variable] = states(variable)[free == kNoVariable ? 0 : free_states[free]];
    }
}

double ReducedModel::bytes() const {
    return arena_bytes_ + scopes.bytes() + tables.size() * sizeof(Table) + states_.size() * sizeof(State) +
           domains_.size() * (sizeof(Domain) + 2 * sizeof(VariableId));
}

}  // namespace cavity

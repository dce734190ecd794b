#include "cavity/tables/reduced_model.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/graph/domains.h"

namespace cavity::tables {

namespace {

/// Tables that are written out at once can lose the variables that they ignore. These many take some
/// milliseconds.
constexpr size_t kMostSlicedAtOnce = size_t{1} << 22;
constexpr size_t kMostEvaluatedAtOnce = size_t{1} << 15;

/// Whether a table is the same along an axis of `extent` states that lie `stride` apart.
bool ignores_axis(std::span<const double> table, size_t stride, size_t extent) {
    for (size_t first = 0; first < table.size(); first += stride * extent) {
        const double* slab = &table[first];
        if (!std::equal(slab + stride, slab + stride * extent, slab)) return false;
    }
    return true;
}

}  // namespace

std::vector<size_t> first_states(std::span<const State> cardinalities) {
    std::vector<size_t> firsts(cardinalities.size() + 1);
    std::inclusive_scan(cardinalities.begin(), cardinalities.end(), firsts.begin() + 1, std::plus(),
                        size_t{0});
    return firsts;
}

ReducedModel::ReducedModel(const FactorGraph& model, const Evidence& evidence,
                           const std::vector<bool>& barren)
    : model_(&model), arena_(std::make_unique<std::pmr::monotonic_buffer_resource>()) {
    find_domains(model, evidence, barren);
    scopes.reserve(model.factor_count(), model.edge_count());
    tables.reserve(model.factor_count());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const auto scope = model.scope(factor);
        if (!barren.empty() && !scope.empty() && barren[scope.back()]) continue;
        const PotentialView potential = model.potential(factor);
        const size_t size = open_scope(scope);
        const bool is_table = potential.kind == PotentialKind::table;
        Table table{nullptr, potential.lossless_scale(), factor};
        if (is_table && size == potential.values.size()) {
            table.values = potential.values.data();
        } else if (size == 1 ||
                   arena_entries_ + size <= (is_table ? kMostSlicedAtOnce : kMostEvaluatedAtOnce)) {
            double* values = allocate(size);
            evaluate(factor, values, nullptr);
            table.values = values;
        } else {
            largest_waiting_ = std::max(largest_waiting_, size);
        }
        close_scope(table, size);
    }
    for (const auto& [variable, weights] : evidence.likelihoods) {
        const size_t size = open_scope({&variable, 1});
        double* values = allocate(size);
        slice({&variable, 1}, model.cardinalities().subspan(variable, 1), weights.data(), values);
        close_scope({values, Scale::linear, kEvidence}, size);
    }
}

void ReducedModel::find_domains(const FactorGraph& model, const Evidence& evidence,
                                const std::vector<bool>& barren) {
    graph::Domains domains(model);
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

double* ReducedModel::allocate(size_t entries) {
    arena_entries_ += entries;
    return static_cast<double*>(arena_->allocate(entries * sizeof(double), alignof(double)));
}

size_t ReducedModel::open_scope(std::span<const VariableId> scope) {
    double size = 1;
    for (const VariableId variable : scope) {
        size *= domains_[variable].count;
        if (domains_[variable].count > 1) scopes.items.push_back(free_variables_[variable]);
    }
    if (size > kMaxTableEntries) {
        fail<LimitError>("this method needs a factor's full table of {}",
                         format_bytes(size * sizeof(double)));
    }
    return static_cast<size_t>(size);
}

void ReducedModel::close_scope(Table table, size_t size) {
    if (table.values != nullptr) drop_ignored_variables(table, size);
    if (table.values != nullptr && scopes.open().empty()) {
        log_constant += rescale(*table.values, table.scale, Scale::log);
        return;
    }
    scopes.close();
    tables.push_back(table);
}

void ReducedModel::slice(std::span<const VariableId> scope, std::span<const State> shape, const double* table,
                         double* result) const {
    std::array<WalkAxis, kMaxTableArity> axes;
    auto first = axes.end();
    for (size_t slot = scope.size(), stride = 1; slot-- > 0; stride *= shape[slot]) {
        const auto left = states(scope[slot]);
        if (left.size() == 1) table += stride * left[0];
        if (left.size() > 1) *--first = {stride, left};
    }
    walk_table({first, axes.end()}, 0, [&](size_t entry) { *result++ = table[entry]; });
}

void ReducedModel::evaluate(FactorId factor, double* result, Budget* budget) const {
    const auto scope = model_->scope(factor);
    const PotentialView potential = model_->potential(factor);
    if (potential.kind == PotentialKind::table)
        return slice(scope, potential.shape, potential.values.data(), result);
    std::vector<State> shape(scope.size()), choice(scope.size(), 0), assignment(scope.size());
    for (size_t slot = 0; slot < scope.size(); ++slot) shape[slot] = domains_[scope[slot]].count;
    size_t entry = 0;
    do {
        for (size_t slot = 0; slot < scope.size(); ++slot)
            assignment[slot] = states(scope[slot])[choice[slot]];
        result[entry] = potential.at(assignment, potential.lossless_scale());
        if (++entry % 65536 == 0 && budget != nullptr) budget->advance();
    } while (next_assignment(choice, shape));
}

const double* ReducedModel::entries(const Table& table, Buffer<double>& room, Budget& budget) const {
    if (table.values != nullptr) return table.values;
    room.resize(largest_waiting_);
    evaluate(table.factor, room.data(), &budget);
    return room.data();
}

std::pair<const double*, uint64_t> ReducedModel::identity(const Table& table) const {
    if (table.values != nullptr) return {table.values, 0};
    if (model_ == nullptr) return {nullptr, table.factor};
    const bool is_whole = std::ranges::all_of(model_->scope(table.factor),
                                              [&](VariableId v) { return domains_[v].first == 0; });
    return {nullptr, is_whole ? model_->potential_id(table.factor) : kMaxEdges * 2 + table.factor};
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

std::optional<std::vector<FactorId>> ReducedModel::keep_connected_to(std::span<const VariableId> roots) {
    const orders::InteractionGraph graph = orders::InteractionGraph::of_scopes(cardinalities, scopes);
    std::vector<VariableId> kept;
    std::vector<VariableId> places(graph.size(), kNoVariable);
    const auto keep = [&](VariableId variable) {
        if (places[variable] != kNoVariable) return;
        places[variable] = kept.size();
        kept.push_back(variable);
    };
    std::ranges::for_each(roots, keep);
    for (size_t next = 0; next < kept.size();) std::ranges::for_each(graph.neighbours[kept[next++]], keep);
    if (kept.size() == graph.size()) return std::nullopt;

    cardinalities = graph.induced(kept).cardinalities;
    for (VariableId& variable : free_variables_)
        variable = variable == kNoVariable ? variable : places[variable];
    const Lists<VariableId> old_scopes = std::exchange(scopes, {});
    const std::vector<Table> old_tables = std::exchange(tables, {});
    std::vector<FactorId> left_out;
    for (size_t i = 0; i < old_scopes.size(); ++i) {
        if (i < old_tables.size() && places[old_scopes[i][0]] == kNoVariable) {
            if (old_tables[i].factor != kEvidence) left_out.push_back(old_tables[i].factor);
            continue;
        }
        if (i < old_tables.size()) tables.push_back(old_tables[i]);
        for (const VariableId variable : old_scopes[i]) scopes.items.push_back(places[variable]);
        scopes.close();
    }
    return left_out;
}

void ReducedModel::expand_assignment(std::span<const State> free_states, std::span<State> assignment) const {
    for (VariableId variable = 0; variable < assignment.size(); ++variable) {
        const VariableId free = free_variable(variable);
        assignment[variable] = states(variable)[free == kNoVariable ? 0 : free_states[free]];
    }
}

RaggedArray ReducedModel::expand_rows(const FactorGraph& model, std::span<const VariableId> variables,
                                      double certain, FunctionRef<const double*(VariableId)> row_of) const {
    std::vector<State> lengths(model.variable_count(), 0);
    for (const VariableId variable : variables) lengths[variable] = model.cardinality(variable);
    RaggedArray rows(lengths, 0);
    for (const VariableId variable : variables) {
        const auto left = states(variable);
        const double* row = left.size() == 1 ? &certain : row_of(free_variable(variable));
        for (size_t i = 0; i < left.size(); ++i) rows[variable][left[i]] = row[i];
    }
    return rows;
}

double ReducedModel::bytes() const {
    return (arena_entries_ + largest_waiting_) * sizeof(double) + scopes.bytes() +
           tables.size() * sizeof(Table) + states_.size() * sizeof(State) +
           domains_.size() * (sizeof(Domain) + 2 * sizeof(VariableId));
}

}  // namespace cavity::tables

#include "cavity/tables/table_model.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "cavity/base/costs.h"
#include "cavity/base/limits.h"
#include "cavity/graph/gap.h"
#include "cavity/tables/contraction.h"
#include "cavity/tables/decompose.h"

namespace cavity::tables {

namespace {

/// A gate with more entries is split. Splitting changes nothing for message passing, but weakens mean field.
constexpr double kMostUnsplitEntries = 1024;
/// Smaller tables are not worth comparing with the others.
constexpr size_t kLeastSharedEntries = 16;
/// A smaller potential is converted for each of its factors, which is quicker than looking it up.
constexpr double kLeastRememberedEntries = 256;
/// How many scopes are tried as the host of a table.
constexpr size_t kMostHostsTried = 256;

/// For each scope, itself or one that holds it and is its own host. A unary scope's host is unary.
std::vector<uint32_t> find_hosts(const Lists<VariableId>& scopes, size_t variables) {
    std::vector<uint32_t> hosts(scopes.size()), order(scopes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t i) { return scopes[i].size(); });
    std::vector<std::vector<uint32_t>> hosts_of(variables);
    for (const uint32_t i : order) {
        const auto scope = scopes[i];
        const auto& near = hosts_of[std::ranges::min(scope, {}, [&](auto v) { return hosts_of[v].size(); })];
        const auto tried = std::span(near).last(std::min(near.size(), kMostHostsTried));
        const auto host = std::ranges::find_if(tried, [&](uint32_t other) {
            return scope.size() == 1 ? scopes[other].size() == 1
                                     : std::ranges::all_of(scope, [&](VariableId v) {
                                           return std::ranges::count(scopes[other], v) != 0;
                                       });
        });
        hosts[i] = host == tried.end() ? i : *host;
        if (hosts[i] != i) continue;
        for (const VariableId variable : scope) hosts_of[variable].push_back(i);
    }
    return hosts;
}

}  // namespace

class TableModel::Builder {
  public:
    struct Stored {
        PotentialId potential;
        double largest, range;
    };

    Builder(TableModel& model, const Evidence& evidence, size_t memory_limit, Budget& budget)
        : model_(model),
          reduced_(model.reduced_),
          evidence_(evidence),
          memory_limit_(memory_limit),
          budget_(budget) {}

    void add_reduced(bool merges) {
        const size_t count = reduced_.tables.size();
        const auto hosts =
            merges ? find_hosts(reduced_.scopes, reduced_.cardinalities.size()) : std::vector<uint32_t>();
        const auto guests = Lists<uint32_t>::grouped(count, [&](const auto& add) {
            for (uint32_t i = 0; i < count; ++i) add(merges ? hosts[i] : i, i);
        });
        add_constant(static_cast<double>(reduced_.log_constant));
        for (size_t i = 0; i < count; ++i) {
            if (guests[i].empty()) continue;
            if (guests[i].size() == 1 && add_again(i)) continue;
            open(reduced_.scopes[i]);
            for (const uint32_t guest : guests[i]) multiply(guest);
            const Stored stored = close();
            if (guests[i].size() == 1 && is_repeatable(i))
                known_[reduced_.identity(reduced_.tables[i])] = stored;
        }
    }

    /// A large potential is converted once for all the factors that see the same states in the same order.
    void add_whole(const FactorGraph& model, FactorId factor) {
        const auto scope = model.scope(factor);
        const PotentialView potential = model.potential(factor);
        if (potential.table_size() < kLeastRememberedEntries) return void(add_whole(scope, potential));
        const std::vector<VariableId> free = ascending_free(scope);
        std::vector<uint32_t> key{model.potential_id(factor)};
        for (const VariableId variable : scope) {
            const auto states = reduced_.states(variable);
            key.push_back(std::ranges::find(free, reduced_.free_variable(variable)) - free.begin());
            key.push_back(states.size());
            key.insert(key.end(), states.begin(), states.end());
        }
        if (const auto known = known_whole_.find(key); known != known_whole_.end()) {
            add_factor(free, known->second);
            budget_.tick(Costs::kTable);
        } else if (const std::optional<Stored> stored = add_whole(scope, potential)) {
            known_whole_.emplace(std::move(key), *stored);
        }
    }

    /// Returns nothing for a constant.
    std::optional<Stored> add_whole(std::span<const VariableId> scope, const PotentialView& potential) {
        open(ascending_free(scope));
        std::vector<State> choice(shape_.size(), 0), states(scope.size());
        for (double& entry : table_) {
            for (size_t slot = 0; slot < scope.size(); ++slot) {
                const auto axis = std::ranges::find(scope_, reduced_.free_variable(scope[slot]));
                states[slot] =
                    reduced_.states(scope[slot])[axis == scope_.end() ? 0 : choice[axis - scope_.begin()]];
            }
            entry = potential.at(states, Scale::log);
            next_assignment(choice, shape_);
        }
        if (!scope_.empty()) return close();
        add_constant(table_[0]);
        return std::nullopt;
    }

  private:
    std::vector<VariableId> ascending_free(std::span<const VariableId> scope) const {
        std::vector<VariableId> free;
        for (const VariableId variable : scope) {
            if (reduced_.free_variable(variable) != kNoVariable)
                free.push_back(reduced_.free_variable(variable));
        }
        std::ranges::sort(free);
        return free;
    }

    void add_constant(double log_value) {
        if (log_value == kLogZero) evidence_.fail_as_impossible();
        model_.log_constant += log_value;
        model_.log_magnitude_ += std::abs(log_value);
    }

    bool is_repeatable(size_t i) const {
        const auto scope = reduced_.scopes[i];
        return scope.size() > 1 && reduced_.cardinalities[scope[0]] > 2 && std::ranges::is_sorted(scope);
    }

    /// Spares converting a shared potential once for each of its factors.
    bool add_again(size_t i) {
        if (!is_repeatable(i)) return false;
        const auto known = known_.find(reduced_.identity(reduced_.tables[i]));
        if (known == known_.end()) return false;
        const auto cardinality = [&](VariableId variable) { return reduced_.cardinalities[variable]; };
        const auto shape = model_.graph.potentials()[known->second.potential].shape;
        if (!std::ranges::equal(shape, reduced_.scopes[i], {}, {}, cardinality)) return false;
        add_factor(reduced_.scopes[i], known->second);
        return true;
    }

    void open(std::span<const VariableId> scope) {
        scope_.assign(scope.begin(), scope.end());
        std::ranges::sort(scope_);
        shape_.clear();
        for (const VariableId variable : scope_) shape_.push_back(reduced_.cardinalities[variable]);
        const double size = PotentialView{.shape = shape_}.table_size();
        if (size >= kLeastSharedEntries) require(size * sizeof(double));
        table_.assign(static_cast<size_t>(size), 0);
    }

    void require(double more) const {
        if (memory_limit_ != 0 || more > 1e6)
            require_memory(model_.bytes + more, "writing out the model's factors", memory_limit_);
    }

    void multiply(size_t i) {
        const ReducedModel::Table& table = reduced_.tables[i];
        const double* values = reduced_.entries(table, room_, budget_);
        axes_.clear();
        for (const State states : shape_) axes_.push_back({0, reduced_.all_states(states)});
        const auto scope = reduced_.scopes[i];
        for (size_t slot = scope.size(), stride = 1; slot-- > 0;
             stride *= reduced_.cardinalities[scope[slot]])
            axes_[std::ranges::find(scope_, scope[slot]) - scope_.begin()].stride = stride;
        double* entry = table_.data();
        walk_table(axes_, 0, [&](size_t at) { *entry++ += rescale(values[at], table.scale, Scale::log); });
    }

    Stored close() {
        Stored stored{0, std::ranges::max(table_), 0};
        if (stored.largest == kLogZero) evidence_.fail_as_impossible();
        for (double& entry : table_) {
            entry -= stored.largest;
            if (entry != kLogZero) stored.range = std::max(stored.range, -entry);
        }
        stored.potential = store();
        add_factor(scope_, stored);
        budget_.tick(Costs::kTable + Costs::kTableEntry * table_.size());
        return stored;
    }

    PotentialId store() {
        const auto add = [&] {
            model_.bytes += table_.size() * sizeof(double);
            return model_.graph.add_potential({PotentialKind::table, Scale::log, shape_, table_});
        };
        if (table_.size() < kLeastSharedEntries) return add();
        const std::string_view text(reinterpret_cast<const char*>(table_.data()),
                                    table_.size() * sizeof(double));
        const auto [place, is_new] = by_hash_.try_emplace(std::hash<std::string_view>()(text));
        if (is_new) return place->second = add();
        const PotentialView same = model_.graph.potentials()[place->second];
        return std::ranges::equal(same.shape, shape_) && std::ranges::equal(same.values, table_)
                   ? place->second
                   : add();
    }

    void add_factor(std::span<const VariableId> scope, const Stored& stored) {
        model_.graph.add_factor(scope, stored.potential);
        add_constant(stored.largest);
        model_.log_range += stored.range;
    }

    TableModel& model_;
    const ReducedModel& reduced_;
    const Evidence& evidence_;
    size_t memory_limit_;
    Budget& budget_;
    std::map<std::pair<const double*, uint64_t>, Stored> known_;
    std::map<std::vector<uint32_t>, Stored> known_whole_;
    std::unordered_map<size_t, PotentialId> by_hash_;
    std::vector<VariableId> scope_;
    std::vector<State> shape_;
    std::vector<double> table_;
    std::vector<WalkAxis> axes_;
    Buffer<double> room_;
};

TableModel::TableModel(const FactorGraph& model, const Evidence& evidence, Reduction reduction, Scopes scopes,
                       size_t memory_limit, Budget& budget)
    : original_((evidence.check(model), model)),
      decomposed_(scopes == Scopes::whole ? std::nullopt
                                          : decompose(model, evidence, reduction, kMostUnsplitEntries)),
      reduced_(decomposed_ ? *decomposed_ : model, evidence, {}) {
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        if (free_variable(variable) != kNoVariable) originals_.push_back(variable);
    }
    graph.add_variables(reduced_.cardinalities);
    Builder builder(*this, evidence, memory_limit, budget);
    if (scopes == Scopes::whole) {
        for (FactorId factor = 0; factor < model.factor_count(); ++factor) builder.add_whole(model, factor);
        for (const auto& [variable, weights] : evidence.likelihoods)
            builder.add_whole({&variable, 1},
                              {.shape = model.cardinalities().subspan(variable, 1), .values = weights});
    } else {
        builder.add_reduced(scopes == Scopes::merged);
    }
    graph.add_potential(Potential::table({kTablePadding}, std::vector<double>(kTablePadding)));
}

double TableModel::rounding_slack(double log_value) const {
    // Factors that were merged, or that the evidence made constant, have left their errors too.
    const size_t terms = std::max(graph.factor_count(), original_.factor_count()) + graph.variable_count();
    return graph::rounding_slack(log_magnitude_ + std::abs(log_value), terms);
}

RaggedArray TableModel::expand_marginals(const RaggedArray& marginals) const {
    std::vector<VariableId> all(original_.variable_count());
    std::iota(all.begin(), all.end(), 0);
    return reduced_.expand_rows(original_, all, 1, [&](VariableId free) { return marginals[free].data(); });
}

std::vector<State> TableModel::expand_assignment(std::span<const State> assignment) const {
    std::vector<State> expanded(original_.variable_count());
    reduced_.expand_assignment(assignment, expanded);
    return expanded;
}

std::vector<double> TableModel::expand_table(std::span<const VariableId> variables,
                                             std::span<const double> table) const {
    std::map<VariableId, WalkAxis> ascending;
    double size = 1;
    for (size_t slot = variables.size(); slot-- > 0; size *= original_.cardinality(variables[slot]))
        ascending[variables[slot]] = {static_cast<size_t>(std::min(size, 0x1p62)),
                                      reduced_.states(variables[slot])};
    if (size > 1e6) require_memory(size * sizeof(double), "a joint belief");
    std::vector<WalkAxis> axes;
    axes.reserve(ascending.size());
    for (const auto& [variable, axis] : ascending) axes.push_back(axis);
    std::vector<double> expanded(static_cast<size_t>(size), 0);
    const double* entry = table.data();
    walk_table(axes, 0, [&](size_t at) { expanded[at] = *entry++; });
    return expanded;
}

}  // namespace cavity::tables

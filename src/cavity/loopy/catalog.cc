#include "cavity/loopy/catalog.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "cavity/loopy/routes.h"

namespace cavity {

namespace {

bool is_potts_table(const MessageRule& rule, std::span<const double> table) {
    if (rule.shape.size() != 2 || rule.shape[0] != rule.shape[1]) return false;
    const size_t states = rule.shape[0];
    for (size_t x = 0; x < states; ++x) {
        for (size_t y = 0; y < states; ++y) {
            if (table[x * states + y] != table[x == y ? 0 : 1]) return false;
        }
    }
    return true;
}

/// The states of a table's positive entries, if at most a third of its entries are positive.
std::optional<std::vector<State>> sparse_pattern(const MessageRule& rule, const PotentialView& table) {
    const double zero = zero_of(table.scale);
    const size_t positive = table.values.size() - std::ranges::count(table.values, zero);
    if (3 * positive > table.values.size()) return std::nullopt;
    std::vector<State> pattern;
    std::vector<State> x(rule.shape.size(), 0);
    for (const double value : table.values) {
        if (value != zero) pattern.insert(pattern.end(), x.begin(), x.end());
        next_assignment(x, rule.shape);
    }
    return pattern;
}

std::string_view bytes_of(std::span<const double> values) {
    return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace

Catalog::Catalog(const FactorGraph& model) : model_(model), entries_(model.potentials().size()) {
    const PotentialPool& pool = model.potentials();
    const auto hash = [&](PotentialId id) {
        return std::hash<std::string_view>()(bytes_of(pool[id].values));
    };
    const auto equal = [&](PotentialId a, PotentialId b) {
        return rule_of(a) == rule_of(b) && pool[a].scale == pool[b].scale &&
               bytes_of(pool[a].values) == bytes_of(pool[b].values);
    };
    std::unordered_set<PotentialId, decltype(hash), decltype(equal)> distinct(16, hash, equal);

    // Potentials of one form have one rule, so most need no search for it.
    struct FormRules {
        std::optional<RuleId> as_given, as_potts;
    };
    std::vector<FormRules> of_form;
    for (PotentialId id = 0; id < pool.size(); ++id) {
        const PotentialView potential = pool[id];
        if (pool.form(id) >= of_form.size()) of_form.resize(pool.form(id) + 1);
        auto& [as_given, as_potts] = of_form[pool.form(id)];
        if (!as_given || potential.kind == PotentialKind::truncated_linear)
            as_given = rule_as_given(potential);
        entries_[id] = {*as_given, id};
        if (*as_given == kNoMessages || potential.kind > PotentialKind::sparse) continue;

        if (potential.kind == PotentialKind::table && is_potts_table(rule(*as_given), potential.values)) {
            const State states = rule(*as_given).shape[0];
            if (!as_potts) as_potts = intern(PotentialKind::potts, {states, states});
            entries_[id].rule = *as_potts;
        } else if (potential.values.size() > 4) {
            // Tables that are worth sharing come round again soon, and a larger set would leave the cache.
            constexpr size_t kMostRemembered = 8192;
            if (distinct.size() == kMostRemembered) distinct.clear();
            entries_[id].original = *distinct.insert(id).first;
        }
    }
    choose_sparse_rules();
}

RuleId Catalog::intern(PotentialKind kind, std::vector<State> shape, std::vector<State> states,
                       State window) {
    const auto [found, is_new] =
        rule_ids_.try_emplace({kind, window, std::move(shape), std::move(states)}, rules_.size());
    if (is_new) {
        MessageRule& rule = rules_.emplace_back();
        std::tie(rule.kind, rule.window, rule.shape, rule.states) = found->first;
    }
    return found->second;
}

RuleId Catalog::rule_as_given(const PotentialView& potential) {
    std::vector<State> shape;
    for (const State states : potential.shape) {
        if (states > 1 || potential.kind != PotentialKind::table) shape.push_back(states);
    }
    if (shape.size() <= 1) return kNoMessages;
    return intern(potential.kind, std::move(shape), {potential.states.begin(), potential.states.end()},
                  MessageRule(potential).window);
}

void Catalog::choose_sparse_rules() {
    std::vector<std::pair<PotentialId, RuleId>> candidates;
    for (PotentialId id = 0; id < entries_.size(); ++id) {
        if (original(id) != id || rule_of(id) == kNoMessages ||
            rule(rule_of(id)).kind != PotentialKind::table)
            continue;
        const MessageRule dense = rule(rule_of(id));
        if (auto pattern = sparse_pattern(dense, model_.potentials()[id])) {
            candidates.emplace_back(
                id,
                intern(PotentialKind::sparse, {dense.shape.begin(), dense.shape.end()}, std::move(*pattern)));
        }
    }
    if (candidates.empty()) return;

    // Only factors with the same zeros can share a vector, so a sparse rule must repay the lanes that it
    // leaves empty.
    std::vector<size_t> potential_uses(entries_.size(), 0);
    std::vector<size_t> rule_uses(rules_.size(), 0);
    for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
        const PotentialId id = original(model_.potential_id(factor));
        ++potential_uses[id];
        if (rule_of(id) != kNoMessages) ++rule_uses[rule_of(id)];
    }
    for (const auto& [id, sparse] : candidates) rule_uses[sparse] += potential_uses[id];
    const auto cost_per_factor = [&](RuleId id, double entry_cost) {
        constexpr double kCostPerState = 8;
        return (entry_cost + kCostPerState * rule(id).message_size()) /
               std::clamp<size_t>(rule_uses[id], 1, kBlockWidth);
    };
    for (const auto& [id, sparse] : candidates) {
        const double dense_cost = cost_per_factor(rule_of(id), model_.potentials()[id].table_size());
        if (cost_per_factor(sparse, 2.0 * rule(sparse).states.size()) < dense_cost)
            entries_[id].rule = sparse;
    }
    for (Entry& entry : entries_) entry.rule = entries_[entry.original].rule;
}

PotentialView Catalog::recast(PotentialId id, std::vector<double>& storage) const {
    const PotentialView given = model_.potentials()[id];
    const MessageRule& chosen = rule(rule_of(id));
    PotentialView potential{chosen.kind, given.scale, chosen.shape, given.values, chosen.states};
    if (chosen.kind == given.kind) return potential;
    if (chosen.kind == PotentialKind::potts) {
        potential.values = given.values.first(2);
    } else {
        storage.clear();
        for (size_t first = 0; first < chosen.states.size(); first += chosen.shape.size()) {
            storage.push_back(
                given.values[table_index(chosen.states.subspan(first, chosen.shape.size()), chosen.shape)]);
        }
        potential.values = storage;
    }
    return potential;
}

}  // namespace cavity

#include "cavity/loopy/catalog.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cavity/base/costs.h"
#include "cavity/loopy/routes.h"

namespace cavity::loopy {

namespace {

bool is_potts_table(const factors::MessageRule& rule, std::span<const double> table) {
    if (rule.shape.size() != 2 || rule.shape[0] != rule.shape[1]) return false;
    const size_t states = rule.shape[0];
    for (size_t x = 0; x < states; ++x) {
        for (size_t y = 0; y < states; ++y) {
            if (table[x * states + y] != table[x == y ? 0 : 1]) return false;
        }
    }
    return true;
}

/// What one pass over a table's entries tells.
struct Digest {
    uint32_t hash;
    bool is_mostly_zero;  ///< At most a third of the entries are positive.

    explicit Digest(const PotentialView& table) {
        const double zero = zero_of(table.scale);
        uint64_t mixed = 0;
        size_t positive = 0;
        for (const double value : table.values) {
            mixed = 5 * std::rotl(mixed, 23) + std::bit_cast<uint64_t>(value);
            positive += value > zero ? 1 : 0;
        }
        hash = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15 >> 32;
        is_mostly_zero = 3 * positive <= table.values.size();
    }
};

/// Tables that are worth sharing come round again soon, and a set of them all would leave the cache.
class RecentTables {
  public:
    explicit RecentTables(size_t tables)
        : slots_(std::bit_ceil(kSlotsPerTable * std::min(tables + 1, kMostRemembered))) {}

    /// Returns a recent table for which `is_equal` holds. Failing that it remembers this one, and returns it.
    PotentialId find_or_add(PotentialId table, uint32_t hash, const auto& is_equal) {
        if (size_ == kMostRemembered) {
            std::ranges::fill(slots_, Slot());
            size_ = 0;
        }
        for (size_t place = hash;; ++place) {
            Slot& slot = slots_[place & (slots_.size() - 1)];
            if (slot.table == kNone) {
                slot = {hash, table};
                ++size_;
                return table;
            }
            if (slot.hash == hash && is_equal(slot.table)) return slot.table;
        }
    }

  private:
    static constexpr size_t kMostRemembered = 8192, kSlotsPerTable = 4;
    static constexpr PotentialId kNone = ~PotentialId{0};
    struct Slot {
        uint32_t hash = 0;
        PotentialId table = kNone;
    };

    std::vector<Slot> slots_;
    size_t size_ = 0;
};

/// The states of a table's positive entries.
std::vector<State> sparse_pattern(const factors::MessageRule& rule, const PotentialView& table) {
    const double zero = zero_of(table.scale);
    std::vector<State> pattern;
    std::vector<State> x(rule.shape.size(), 0);
    for (const double value : table.values) {
        if (value != zero) pattern.insert(pattern.end(), x.begin(), x.end());
        next_assignment(x, rule.shape);
    }
    return pattern;
}

}  // namespace

Catalog::Catalog(const FactorGraph& model) : model_(model), rule_of_(model.potentials().size()) {
    const PotentialPool& pool = model.potentials();
    RecentTables recent(pool.size());
    std::vector<PotentialId> mostly_zero;
    // Potentials of one form have one rule, so most need no search for it.
    struct FormRules {
        std::optional<RuleId> as_given, as_potts;
    };
    std::vector<FormRules> of_form;
    for (PotentialId id = 0; id < pool.size(); ++id) {
        const PotentialView potential = pool[id];
        if (pool.form(id) >= of_form.size()) of_form.resize(pool.form(id) + 1);
        auto& [as_given, as_potts] = of_form[pool.form(id)];
        if (!as_given || is_truncated(potential.kind)) as_given = rule_as_given(potential);
        rule_of_[id] = *as_given;
        if (*as_given == kNoMessages || potential.kind > PotentialKind::sparse) continue;

        if (potential.kind == PotentialKind::table && is_potts_table(rule(*as_given), potential.values)) {
            const State states = rule(*as_given).shape[0];
            if (!as_potts) as_potts = intern(PotentialKind::potts, {states, states});
            rule_of_[id] = *as_potts;
            continue;
        }
        const auto is_equal = [&](PotentialId other) {
            return rule_of(other) == rule_of(id) && pool[other].scale == potential.scale &&
                   std::ranges::equal(pool[other].values, potential.values);
        };
        const Digest digest(potential);
        const PotentialId first =
            potential.values.size() > 4 ? recent.find_or_add(id, digest.hash, is_equal) : id;
        if (first != id) {
            set_original(id, first);
        } else if (digest.is_mostly_zero && potential.kind == PotentialKind::table) {
            mostly_zero.push_back(id);
        }
    }
    if (!mostly_zero.empty()) choose_sparse_rules(mostly_zero);
}

void Catalog::set_original(PotentialId potential, PotentialId original) {
    if (originals_.empty()) {
        originals_.resize(rule_of_.size());
        std::iota(originals_.begin(), originals_.end(), 0);
    }
    originals_[potential] = original;
}

RuleId Catalog::intern(PotentialKind kind, std::vector<State> shape, std::vector<State> states,
                       State window) {
    const auto [found, is_new] =
        rule_ids_.try_emplace({kind, window, std::move(shape), std::move(states)}, rules_.size());
    if (is_new) {
        factors::MessageRule& rule = rules_.emplace_back();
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
                  factors::MessageRule(potential).window);
}

void Catalog::choose_sparse_rules(std::span<const PotentialId> mostly_zero) {
    std::vector<std::pair<PotentialId, RuleId>> candidates;
    for (const PotentialId id : mostly_zero) {
        const factors::MessageRule dense = rule(rule_of(id));
        candidates.emplace_back(id, intern(PotentialKind::sparse, {dense.shape.begin(), dense.shape.end()},
                                           sparse_pattern(dense, model_.potentials()[id])));
    }

    // Only factors with the same zeros can share a vector, so a sparse rule must repay the lanes that it
    // leaves empty.
    std::vector<size_t> potential_uses(rule_of_.size(), 0);
    std::vector<size_t> rule_uses(rules_.size(), 0);
    for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
        const PotentialId id = original(model_.potential_id(factor));
        ++potential_uses[id];
        if (rule_of(id) != kNoMessages) ++rule_uses[rule_of(id)];
    }
    for (const auto& [id, sparse] : candidates) rule_uses[sparse] += potential_uses[id];
    const auto cost_per_factor = [&](RuleId id, double entry_cost) {
        return (entry_cost + Costs::kBpStatePerEntry * rule(id).message_size()) /
               std::clamp<size_t>(rule_uses[id], 1, kBlockWidth);
    };
    for (const auto& [id, sparse] : candidates) {
        const double dense_cost = cost_per_factor(rule_of(id), model_.potentials()[id].table_size());
        if (cost_per_factor(sparse, Costs::kBpSparsePerDense * rule(sparse).states.size()) < dense_cost)
            rule_of_[id] = sparse;
    }
    for (PotentialId id = 0; id < originals_.size(); ++id) rule_of_[id] = rule_of_[originals_[id]];
}

PotentialView Catalog::recast(PotentialId id, std::vector<double>& storage) const {
    const PotentialView given = model_.potentials()[id];
    const factors::MessageRule& chosen = rule(rule_of(id));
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

}  // namespace cavity::loopy

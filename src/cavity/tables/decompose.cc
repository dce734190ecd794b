#include "cavity/tables/decompose.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace cavity::tables {

namespace {

/// The most entries in all the tables on counts together. They are written before any memory limit is
/// checked.
constexpr double kMostEntriesOnCounts = 0x1p20;

bool gains_from_parts(const PotentialView& potential, double most_entries) {
    if (potential.kind == PotentialKind::table || potential.arity() <= 3) return false;
    if (potential.table_size() <= most_entries) return false;
    if (potential.kind != PotentialKind::sparse) return true;
    const double states = std::accumulate(potential.shape.begin(), potential.shape.end(), 0.0);
    return !potential.values.empty() && potential.table_size() > 8 * states * potential.values.size();
}

/// The inputs of a noisy-OR, by their probabilities.
using InputGroups = std::map<double, std::vector<VariableId>>;

InputGroups group_inputs(const FactorGraph& model, FactorId gate) {
    InputGroups groups;
    const auto scope = model.scope(gate);
    for (size_t i = 0; i + 1 < scope.size(); ++i) groups[model.potential(gate).values[i]].push_back(scope[i]);
    return groups;
}

/// Takes the entries of the table on the counts from `entries_left`, if it is worth making.
bool gains_from_counts(const FactorGraph& model, FactorId gate, double& entries_left) {
    constexpr double kMostLinkEntries = 0x1p26;
    double table = 2, links = 0;
    for (const auto& [probability, inputs] : group_inputs(model, gate)) {
        const double n = inputs.size();
        table *= n + 1;
        links += 2 * n * n * n / 3;
    }
    const double whole = model.potential(gate).table_size();
    if (table > entries_left || links > kMostLinkEntries || 4 * (table + links) > whole) return false;
    entries_left -= table;
    return true;
}

class Decomposer {
  public:
    explicit Decomposer(const FactorGraph& model) : model_(model), copies_(model.potentials().size()) {
        for (const State states : model.cardinalities()) result_.add_variable(states);
    }

    void copy(FactorId factor) {
        std::optional<PotentialId>& copy = copies_[model_.potential_id(factor)];
        if (!copy) copy = result_.add_potential(model_.potential(factor));
        result_.add_factor(model_.scope(factor), *copy);
        if (model_.is_conditional(factor)) result_.mark_conditional(factor);
    }

    /// Adds one part now, which takes the factor's number, and leaves the others for `finish`.
    void split(FactorId factor) {
        const PotentialView whole = model_.potential(factor);
        const auto scope = model_.scope(factor);
        if (whole.kind == PotentialKind::sparse) return split_sparse(whole, scope);
        VariableId carry = scope[0];
        for (size_t i = 1; i + 2 < scope.size(); ++i) {
            const VariableId next = result_.add_variable(whole.shape[0]);
            later_.push_back({{carry, scope[i], next}, link(whole, i)});
            carry = next;
        }
        result_.add_factor(std::array{carry, scope[scope.size() - 2], scope.back()}, last_link(whole));
    }

    /// The same for a noisy-OR, which becomes a table on how many inputs of each probability are on.
    void split_by_counts(FactorId gate) {
        std::vector<VariableId> scope;
        std::vector<double> logs_off{std::log1p(-model_.potential(gate).values.back())}, longer;
        for (const auto& [probability, inputs] : group_inputs(model_, gate)) {
            scope.push_back(count_of(inputs));
            longer.clear();
            for (const double off : logs_off) {
                longer.push_back(off);
                for (size_t n = 1; n <= inputs.size(); ++n)
                    longer.push_back(off + n * std::log1p(-probability));
            }
            logs_off.swap(longer);
        }
        scope.push_back(model_.scope(gate).back());
        longer.clear();
        for (const double off : logs_off) longer.insert(longer.end(), {off, std::log(-std::expm1(off))});
        result_.add_table(scope, longer, Scale::log);
    }

    FactorGraph finish() {
        for (const auto& [scope, potential] : later_) {
            const FactorId factor = result_.add_factor(scope, potential);
            if (scope.size() == 3) result_.mark_conditional(factor);
        }
        return std::move(result_);
    }

  private:
    struct Part {
        std::vector<VariableId> scope;
        PotentialId potential;
    };

    void split_sparse(const PotentialView& whole, std::span<const VariableId> scope) {
        const auto entries = static_cast<State>(whole.values.size());
        const VariableId selector = result_.add_variable(entries);
        result_.add_table(std::array{selector}, whole.values, whole.scale);
        for (size_t slot = 0; slot < scope.size(); ++slot) {
            std::vector<State> pairs;
            for (State entry = 0; entry < entries; ++entry) {
                pairs.insert(pairs.end(), {entry, whole.states[entry * scope.size() + slot]});
            }
            const auto tie =
                Potential::sparse({entries, whole.shape[slot]}, pairs, std::vector<double>(entries, 1));
            later_.push_back({{selector, scope[slot]}, result_.add_potential(tie)});
        }
    }

    /// ψ(a, b, c) = 1 where c = a + b, modulo the states of c if the sum `wraps`.
    PotentialId adder(const std::vector<State>& shape, bool wraps) {
        const auto [place, is_new] = adders_.try_emplace({shape, wraps});
        if (!is_new) return place->second;
        std::vector<State> triples;
        for (State a = 0; a < shape[0]; ++a) {
            for (State b = 0; b < shape[1] && (wraps || a + b < shape[2]); ++b)
                triples.insert(triples.end(), {a, b, (a + b) % shape[2]});
        }
        const std::vector<double> ones(triples.size() / 3, 1);
        return place->second = result_.add_potential(Potential::sparse(shape, triples, ones));
    }

    /// A variable whose state is the number of `inputs` that are on.
    VariableId count_of(std::span<const VariableId> inputs) {
        VariableId count = inputs[0];
        for (State n = 2; n <= inputs.size(); ++n) {
            const VariableId next = result_.add_variable(n + 1);
            later_.push_back({{count, inputs[n - 1], next}, adder({n, 2, n + 1}, false)});
            count = next;
        }
        return count;
    }

    /// Takes the result so far and input `i` to the next result.
    PotentialId link(const PotentialView& whole, size_t i) {
        if (whole.kind == PotentialKind::parity) return adder(std::vector(3, whole.shape[0]), true);
        if (whole.kind == PotentialKind::exactly_one) return adder({2, 2, 2}, false);
        if (whole.kind != PotentialKind::noisy_or) return last_link(whole);
        return result_.add_potential(Potential::noisy_or({i == 1 ? whole.values[0] : 1, whole.values[i]}));
    }

    PotentialId last_link(PotentialView whole) {
        if (whole.kind == PotentialKind::noisy_or) {
            return result_.add_potential(
                Potential::noisy_or({1, whole.values[whole.arity() - 2]}, whole.values.back()));
        }
        whole.shape = whole.shape.first(3);
        return result_.add_potential(whole);
    }

    const FactorGraph& model_;
    FactorGraph result_;
    std::vector<std::optional<PotentialId>> copies_;
    std::map<std::pair<std::vector<State>, bool>, PotentialId> adders_;
    std::vector<Part> later_;
};

}  // namespace

std::optional<FactorGraph> decompose(const FactorGraph& model, const Evidence& evidence, Reduction reduction,
                                     double most_entries) {
    std::vector<bool> seen_off(model.variable_count());
    for (const auto& [variable, state] : evidence.observations) seen_off[variable] = state == 0;
    const auto needs_counts = [&](FactorId factor) {
        return reduction == Reduction::max && model.potential(factor).kind == PotentialKind::noisy_or &&
               !seen_off[model.scope(factor).back()];
    };
    double entries_left = kMostEntriesOnCounts;
    std::vector<bool> splits(model.factor_count());
    bool splits_any = false;
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (model.scope(factor).size() <= 3 || !gains_from_parts(model.potential(factor), most_entries))
            continue;
        if (!needs_counts(factor) || gains_from_counts(model, factor, entries_left))
            splits[factor] = splits_any = true;
    }
    if (!splits_any) return std::nullopt;

    Decomposer decomposer(model);
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (!splits[factor]) {
            decomposer.copy(factor);
        } else if (needs_counts(factor)) {
            decomposer.split_by_counts(factor);
        } else {
            decomposer.split(factor);
        }
    }
    return decomposer.finish();
}

}  // namespace cavity::tables

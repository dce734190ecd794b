#include "cavity/exact/decompose.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace cavity {

namespace {

bool gains_from_parts(const PotentialView& potential, double most_entries) {
    if (potential.kind == PotentialKind::table || potential.arity() <= 3) return false;
    if (potential.table_size() <= most_entries) return false;
    if (potential.kind != PotentialKind::sparse) return true;
    const double states = std::accumulate(potential.shape.begin(), potential.shape.end(), 0.0);
    return !potential.values.empty() && potential.table_size() > 8 * states * potential.values.size();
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

    /// ψ(a, b, c) = 1 where c = a + b, modulo `states` if the sum `wraps`.
    PotentialId adder(State states, bool wraps) {
        const auto [place, is_new] = adders_.try_emplace({states, wraps});
        if (!is_new) return place->second;
        std::vector<State> triples;
        for (State a = 0; a < states; ++a) {
            for (State b = 0; b < (wraps ? states : states - a); ++b)
                triples.insert(triples.end(), {a, b, (a + b) % states});
        }
        const std::vector<double> ones(triples.size() / 3, 1);
        return place->second =
                   result_.add_potential(Potential::sparse({states, states, states}, triples, ones));
    }

    /// Takes the result so far and input `i` to the next result.
    PotentialId link(const PotentialView& whole, size_t i) {
        if (whole.kind == PotentialKind::parity) return adder(whole.shape[0], true);
        if (whole.kind == PotentialKind::exactly_one) return adder(2, false);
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
    std::map<std::pair<State, bool>, PotentialId> adders_;
    std::vector<Part> later_;
};

}  // namespace

std::optional<FactorGraph> decompose(const FactorGraph& model, const Evidence& evidence, Reduction reduction,
                                     double most_entries) {
    std::vector<bool> seen_off(model.variable_count());
    for (const auto& [variable, state] : evidence.observations) seen_off[variable] = state == 0;
    const auto splits = [&](FactorId factor) {
        if (model.scope(factor).size() <= 3 || !gains_from_parts(model.potential(factor), most_entries))
            return false;
        return reduction == Reduction::sum || model.potential(factor).kind != PotentialKind::noisy_or ||
               seen_off[model.scope(factor).back()];
    };
    FactorId first = 0;
    while (first < model.factor_count() && !splits(first)) ++first;
    if (first == model.factor_count()) return std::nullopt;

    Decomposer decomposer(model);
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        splits(factor) ? decomposer.split(factor) : decomposer.copy(factor);
    }
    return decomposer.finish();
}

}  // namespace cavity

#include "cavity/graph/factor_beliefs.h"

#include <algorithm>

#include "cavity/graph/bayesian_network.h"

namespace cavity::graph {

FactorBeliefs::FactorBeliefs(const FactorGraph& model) : model_(model), beliefs_(rows_for(model, 1)) {
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (model.scope(factor).empty()) energy_ -= model.potential(factor).at({}, Scale::log);
    }
}

RaggedArray FactorBeliefs::rows_for(const FactorGraph& model, double fill) {
    std::vector<State> lengths(model.factor_count());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const PotentialView potential = model.potential(factor);
        const bool expanded = potential.kind == PotentialKind::table || potential.arity() == 1 ||
                              potential.table_size() <= kMaxExpandedEntries;
        lengths[factor] = expanded ? static_cast<State>(potential.table_size()) : 0;
    }
    return {lengths, fill};
}

void FactorBeliefs::set(FactorId factor, FunctionRef<void(size_t, std::span<double>)> read) {
    const PotentialView potential = model_.potential(factor);
    const std::span<double> row = beliefs_[factor];
    const bool listed = row.empty() && potential.kind == PotentialKind::sparse;
    if (row.empty() && !listed) return set_belief(factor, {});
    const size_t arity = potential.arity();
    starts_.clear();
    messages_.clear();
    for (size_t slot = 0; slot < arity; ++slot) {
        starts_.push_back(messages_.size());
        messages_.resize(starts_.back() + potential.shape[slot]);
        read(slot, std::span(messages_).subspan(starts_.back()));
    }

    const size_t entries = listed ? potential.values.size() : row.size();
    assignment_.assign(arity, 0);
    weights_.resize(entries);
    for (size_t entry = 0; entry < entries; ++entry) {
        const std::span<const State> x =
            listed ? potential.states.subspan(entry * arity, arity) : assignment_;
        weights_[entry] = potential.at(x, Scale::log);
        for (size_t slot = 0; slot < arity; ++slot) weights_[entry] += messages_[starts_[slot] + x[slot]];
        next_assignment(assignment_, potential.shape);
    }
    const double largest = std::ranges::max(weights_);
    for (double& weight : weights_) weight = std::exp(weight - largest);
    normalise_row(weights_);
    set_belief(factor, weights_);
}

void FactorBeliefs::set_belief(FactorId factor, std::span<const double> belief) {
    const PotentialView potential = model_.potential(factor);
    const std::span<double> row = beliefs_[factor];
    if (row.empty() && potential.kind != PotentialKind::sparse) {
        energy_known_ = energy_known_ && potential.values.empty();  // A hard constraint has ln ψ = 0.
        return;
    }
    assignment_.assign(potential.arity(), 0);
    for (size_t entry = 0; entry < belief.size(); ++entry, next_assignment(assignment_, potential.shape)) {
        if (belief[entry] == 0) continue;
        energy_ -=
            belief[entry] * (row.empty() ? rescale(potential.values[entry], potential.scale, Scale::log)
                                         : potential.at(assignment_, Scale::log));
    }
    if (!row.empty()) std::ranges::copy(belief, row.begin());
}

void FactorBeliefs::finish(const Evidence& evidence, Answer& answer) {
    for (const auto& [variable, weights] : evidence.likelihoods) {
        for (State state = 0; state < weights.size(); ++state) {
            if (weights[state] > 0) energy_ -= answer.marginals[variable][state] * std::log(weights[state]);
        }
    }
    answer.factor_beliefs = std::move(beliefs_);
    const auto energy = static_cast<double>(energy_);
    if (energy_known_) answer.free_energy = FreeEnergy{energy, energy + *answer.log_z};
}

}  // namespace cavity::graph

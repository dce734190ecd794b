#include "cavity/graph/domains.h"

#include <algorithm>
#include <optional>

#include "cavity/base/costs.h"
#include "cavity/base/limits.h"
#include "cavity/factors/single_factor.h"
#include "cavity/graph/adjacency.h"

namespace cavity::graph {

/// The factors that can rule a state out.
struct Domains::Constraints {
    Buffer<size_t> first_state;
    std::vector<bool> potential_has_zero;
    std::optional<Adjacency> adjacency;  // Absent if no factor has a zero.
};

Domains::Domains(const FactorGraph& model)
    : model_(&model), counts_(model.cardinalities().begin(), model.cardinalities().end()) {
    auto constraints = std::make_shared<Constraints>();
    constraints->first_state.resize(model.variable_count() + 1);
    size_t states = 0;
    for (VariableId variable = 0; variable < model.variable_count(); states += counts_[variable++]) {
        constraints->first_state[variable] = states;
    }
    constraints->first_state.back() = states;
    require_memory(static_cast<double>(states) * sizeof(double), "a number for every state of the model");
    possible_.assign(states, 1);

    constraints->potential_has_zero.resize(model.potentials().size());
    for (PotentialId id = 0; id < model.potentials().size(); ++id) {
        if (model.potentials()[id].may_be_zero()) constraints->potential_has_zero[id] = true;
    }
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (constraints->potential_has_zero[model.potential_id(factor)]) waiting_.push_back(factor);
    }
    if (!waiting_.empty()) {
        constraints->adjacency.emplace(model);
        is_waiting_.assign(model.factor_count(), false);
        for (const FactorId factor : waiting_) is_waiting_[factor] = true;
    }
    first_state_ = constraints->first_state.data();
    constraints_ = std::move(constraints);
}

bool Domains::model_has_zeros() const {
    return constraints_->adjacency.has_value();
}

void Domains::exclude(VariableId variable, State state) {
    unsigned char& flag = possible_[first_state_[variable] + state];
    if (flag == 0) return;
    flag = 0;
    --counts_[variable];
    trail_.push_back({variable, state});
}

void Domains::assign(VariableId variable, State state) {
    for (State other = 0; other < model_->cardinality(variable); ++other) {
        if (other != state) exclude(variable, other);
    }
}

void Domains::apply(const Evidence& evidence) {
    for (const auto& [variable, state] : evidence.observations) assign(variable, state);
    for (const auto& [variable, weights] : evidence.likelihoods) {
        for (State state = 0; state < weights.size(); ++state) {
            if (weights[state] == 0) exclude(variable, state);
        }
    }
}

bool Domains::revise(FactorId factor) {
    const auto scope = model_->scope(factor);
    if (scope.empty()) return false;  // A constant factor is queued only if it is zero.
    thread_local factors::SingleFactor kernel;
    const PotentialView potential = model_->potential(factor);
    work_ += Costs::kRevision + Costs::kRevisedEntry * potential.values.size();
    kernel.load(potential);
    for (size_t slot = 0; slot < scope.size(); ++slot)
        std::ranges::copy(possible(scope[slot]), kernel.in(slot).begin());
    kernel.send_supports();
    for (size_t slot = 0; slot < scope.size(); ++slot) {
        for (State state = 0; state < kernel.out(slot).size(); ++state) {
            if (kernel.out(slot)[state] == 0) exclude(scope[slot], state);
        }
    }
    return true;
}

bool Domains::wake_neighbours() {
    for (const size_t first = propagated_; propagated_ < trail_.size(); ++propagated_) {
        const VariableId variable = trail_[propagated_].variable;
        if (counts_[variable] == 0) return false;
        if (!model_has_zeros() || (propagated_ > first && trail_[propagated_ - 1].variable == variable))
            continue;
        for (const FactorId factor : constraints_->adjacency->factors(variable)) {
            if (is_waiting_[factor] || !constraints_->potential_has_zero[model_->potential_id(factor)])
                continue;
            is_waiting_[factor] = true;
            waiting_.push_back(factor);
        }
    }
    return true;
}

bool Domains::propagate() {
    if (!wake_neighbours()) return false;
    while (!waiting_.empty()) {
        // The factor stays marked as waiting meanwhile, since its own exclusions cannot change its result.
        const FactorId factor = waiting_.front();
        if (!revise(factor) || !wake_neighbours()) return false;
        is_waiting_[factor] = false;
        waiting_.pop_front();
    }
    return true;
}

void Domains::undo(size_t mark) {
    for (; trail_.size() > mark; trail_.pop_back()) {
        possible_[first_state_[trail_.back().variable] + trail_.back().state] = 1;
        ++counts_[trail_.back().variable];
    }
    propagated_ = mark;
    for (const FactorId factor : waiting_) is_waiting_[factor] = false;
    waiting_.clear();
}

}  // namespace cavity::graph

#include "cavity/graph/evidence.h"

#include "cavity/base/fail.h"

namespace cavity {

Evidence Evidence::from_row(const FactorGraph& model, std::span<const int32_t> states) {
    if (states.size() != model.variable_count()) {
        fail("a row needs a state for each of {} variables, but got {}", model.variable_count(),
             states.size());
    }
    Evidence evidence;
    for (VariableId variable = 0; variable < states.size(); ++variable) {
        if (states[variable] == kUnobserved) continue;
        if (states[variable] < 0) {
            fail("variable '{}' has no state {}; -1 means unobserved", model.variable_name(variable),
                 states[variable]);
        }
        evidence.observations.push_back({variable, static_cast<State>(states[variable])});
    }
    evidence.check(model);
    return evidence;
}

void Evidence::observe(const FactorGraph& model, std::string_view variable, std::string_view state) {
    const VariableId id = model.variable(variable);
    observations.push_back({id, model.state(id, state)});
}

void Evidence::check(const FactorGraph& model) const {
    for (const auto& [variable, state] : observations) {
        model.check_variable(variable);
        if (state >= model.cardinality(variable)) {
            fail("variable '{}' has no state {}: it has {}, counted from 0", model.variable_name(variable),
                 state, model.cardinality(variable));
        }
    }
    for (const auto& [variable, weights] : likelihoods) {
        model.check_variable(variable);
        if (weights.size() != model.cardinality(variable)) {
            fail("the likelihood of '{}' needs {} weights, but got {}", model.variable_name(variable),
                 model.cardinality(variable), weights.size());
        }
        for (const double weight : weights) {
            if (weight >= 0 && std::isfinite(weight)) continue;
            fail("the likelihood of '{}' must be finite and not negative, but got {}",
                 model.variable_name(variable), weight);
        }
    }
}

double Evidence::log_value(std::span<const State> assignment) const {
    for (const auto& [variable, state] : observations) {
        if (assignment[variable] != state) return kLogZero;
    }
    double total = 0;
    for (const auto& [variable, weights] : likelihoods) total += std::log(weights[assignment[variable]]);
    return total;
}

void Evidence::fail_as_impossible() const {
    if (empty()) fail<ImpossibleEvidence>("the model is impossible: every assignment has weight zero");
    fail<ImpossibleEvidence>("the evidence is impossible: it has probability zero under the model");
}

}  // namespace cavity

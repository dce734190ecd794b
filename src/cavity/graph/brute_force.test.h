#pragma once

#include <algorithm>
#include <numeric>
#include <random>

#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"

namespace cavity::graph {

/// The answers to every task, by listing all assignments. `log_z` is -infinity where there is none.
inline Answer brute_force(const FactorGraph& model, const Evidence& evidence = {}) {
    Answer answer;
    answer.log_value = kLogZero;
    std::vector<State> x(model.variable_count(), 0);
    std::vector<double> log_values;
    do {
        log_values.push_back(model.log_value(x) + evidence.log_value(x));
        if (log_values.back() > *answer.log_value) {
            answer.log_value = log_values.back();
            answer.assignment = x;
        }
    } while (next_assignment(x, model.cardinalities()));
    answer.log_z = answer.log_value;
    if (answer.log_value == kLogZero) return answer;

    double z = 0;
    for (const double log_value : log_values) z += std::exp(log_value - *answer.log_value);
    *answer.log_z += std::log(z);
    answer.marginals = RaggedArray(model.cardinalities(), 0);
    for (const double log_value : log_values) {
        const double p = std::exp(log_value - *answer.log_z);
        for (VariableId variable = 0; variable < x.size(); ++variable)
            answer.marginals[variable][x[variable]] += p;
        next_assignment(x, model.cardinalities());
    }
    return answer;
}

/// The posterior of some variables, by listing all assignments.
inline std::vector<double> listed_joint(const FactorGraph& model, const Evidence& evidence,
                                        std::span<const VariableId> scope) {
    const double log_z = *brute_force(model, evidence).log_z;
    std::vector<State> shape, states(scope.size());
    for (const VariableId variable : scope) shape.push_back(model.cardinality(variable));
    std::vector<double> joint(static_cast<size_t>(PotentialView{.shape = shape}.table_size()));
    std::vector<State> x(model.variable_count(), 0);
    do {
        for (size_t i = 0; i < scope.size(); ++i) states[i] = x[scope[i]];
        joint[table_index(states, shape)] += std::exp(model.log_value(x) + evidence.log_value(x) - log_z);
    } while (next_assignment(x, model.cardinalities()));
    return joint;
}

}  // namespace cavity::graph

#pragma once

#include <string_view>
#include <vector>

#include "cavity/graph/factor_graph.h"

namespace cavity {

/// Marks an unobserved variable in a row of states.
constexpr int32_t kUnobserved = -1;

/// What is known about some variables. Each item multiplies the model, so two on one variable both count.
struct Evidence {
    struct Observation {
        VariableId variable;
        State state;
    };
    /// Soft evidence: a weight for each state, used as given and so part of log Z.
    struct Likelihood {
        VariableId variable;
        std::vector<double> weights;
    };

    std::vector<Observation> observations;
    std::vector<Likelihood> likelihoods;

    /// Makes evidence from a row that holds a state, or `kUnobserved`, for each variable.
    static Evidence from_row(const FactorGraph& model, std::span<const int32_t> states);

    void observe(const FactorGraph& model, std::string_view variable, std::string_view state);
    bool empty() const { return observations.empty() && likelihoods.empty(); }
    /// Throws `InputError` unless every item fits the model.
    void check(const FactorGraph& model) const;
    /// The logarithm of the weight that the evidence gives to a full assignment.
    double log_value(std::span<const State> assignment) const;
    /// Throws the `ImpossibleEvidence` error, which blames the model where there is no evidence.
    [[noreturn]] void fail_as_impossible() const;
};

}  // namespace cavity

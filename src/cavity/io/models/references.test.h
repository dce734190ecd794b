#pragma once

#include <nlohmann/json.hpp>

#include "cavity/base/testing.test.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/factor_graph.h"
#include "cavity/io/plumbing/input.h"

namespace cavity::io {

inline nlohmann::json read_reference(const std::string& path) {
    return nlohmann::json::parse(Input(path).read_all());
}

/// A reference has variables, and their states, in a list or in an object by name.
inline void expect_reference_marginals(const FactorGraph& model, const Answer& answer,
                                       const nlohmann::json& reference, double tolerance) {
    const auto member = [](const nlohmann::json& whole, size_t index, const std::string& name) -> auto& {
        return whole.is_array() ? whole.at(index) : whole.at(name);
    };
    ASSERT_EQ(reference["marginals"].size(), model.variable_count());
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        const nlohmann::json& row = member(reference["marginals"], variable, model.variable_name(variable));
        for (State state = 0; state < model.cardinality(variable); ++state) {
            const double p = member(row, state, model.state_name(variable, state));
            ASSERT_NEAR(answer.marginals[variable][state], p, tolerance) << model.variable_name(variable);
        }
    }
}

}  // namespace cavity::io

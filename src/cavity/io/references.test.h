#pragma once

#include <nlohmann/json.hpp>

#include "cavity/base/testing.test.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/factor_graph.h"
#include "cavity/io/input.h"

namespace cavity {

inline nlohmann::json read_reference(const std::string& path) {
    return nlohmann::json::parse(Input(path).read_all());
}

/// A reference gives each variable a list, or an object by state.
inline void expect_reference_marginals(const FactorGraph& model, const Answer& answer,
                                       const nlohmann::json& reference, double tolerance) {
    ASSERT_EQ(reference["marginals"].size(), model.variable_count());
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        const nlohmann::json& row = reference["marginals"].at(model.variable_name(variable));
        for (State state = 0; state < model.cardinality(variable); ++state) {
            const double p = row.is_array() ? row.at(state) : row.at(model.state_name(variable, state));
            ASSERT_NEAR(answer.marginals[variable][state], p, tolerance) << model.variable_name(variable);
        }
    }
}

}  // namespace cavity

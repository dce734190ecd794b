#pragma once

#include "cavity/base/testing.test.h"
#include "cavity/io/model_file.h"

namespace cavity::io {

inline std::vector<double> linear_table(const FactorGraph& model, FactorId factor) {
    return model.potential(factor).to_table(Scale::linear);
}

inline auto entries_near(const std::vector<double>& entries) {
    return testing::Pointwise(testing::DoubleNear(1e-15), entries);
}

inline std::vector<std::string> state_names_of(const FactorGraph& model, VariableId variable) {
    std::vector<std::string> names(model.cardinality(variable));
    for (State state = 0; state < names.size(); ++state) names[state] = model.state_name(variable, state);
    return names;
}

inline std::string model_text(const FactorGraph& model, ModelFormat format) {
    std::string text;
    Output out(&text);
    write_model(model, out, format);
    out.commit();
    return text;
}

}  // namespace cavity::io

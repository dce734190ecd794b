#include "cavity/graph/same_structure.h"

#include <algorithm>

#include "cavity/base/fail.h"

namespace cavity::graph {

namespace {

[[noreturn]] void refuse_difference(const std::string& subject, const auto& given, const auto& compiled) {
    fail("new values need a model of the same structure, but {} is {} where it was {}", subject, given,
         compiled);
}

std::string names_in_scope(const FactorGraph& model, FactorId factor) {
    std::string text;
    for (const VariableId variable : model.scope(factor))
        text += (text.empty() ? "" : ", ") + model.variable_name(variable);
    return "(" + text + ")";
}

void check_same_variable(const FactorGraph& compiled, const FactorGraph& model, VariableId variable) {
    const Names &names = model.names(), &old = compiled.names();
    if (names.variable(variable) != old.variable(variable)) {
        refuse_difference(fmt::format("the name of variable {}", variable),
                          "'" + names.variable(variable) + "'", "'" + old.variable(variable) + "'");
    }
    if (model.cardinality(variable) != compiled.cardinality(variable)) {
        refuse_difference(fmt::format("the number of states of '{}'", names.variable(variable)),
                          model.cardinality(variable), compiled.cardinality(variable));
    }
    if (!names.has_state_names(variable) && !old.has_state_names(variable)) return;
    for (State state = 0; state < model.cardinality(variable); ++state) {
        if (names.state(variable, state) == old.state(variable, state)) continue;
        refuse_difference(fmt::format("state {} of '{}'", state, names.variable(variable)),
                          "'" + names.state(variable, state) + "'", "'" + old.state(variable, state) + "'");
    }
}

}  // namespace

void check_same_structure(const FactorGraph& compiled, const FactorGraph& model) {
    if (model.variable_count() != compiled.variable_count())
        refuse_difference("the number of variables", model.variable_count(), compiled.variable_count());
    if (model.names() != compiled.names() ||
        !std::ranges::equal(model.cardinalities(), compiled.cardinalities())) {
        for (VariableId variable = 0; variable < model.variable_count(); ++variable)
            check_same_variable(compiled, model, variable);
    }
    if (model.factor_count() != compiled.factor_count())
        refuse_difference("the number of factors", model.factor_count(), compiled.factor_count());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        // An explicit comparison avoids a call of memcmp, which takes longer than a short scope.
        if (std::ranges::equal(model.scope(factor), compiled.scope(factor), std::equal_to())) continue;
        refuse_difference(fmt::format("the scope of factor {}", factor), names_in_scope(model, factor),
                          names_in_scope(compiled, factor));
    }
}

}  // namespace cavity::graph

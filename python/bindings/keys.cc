// Variables, states and evidence as Python users write them.

#include <cmath>
#include "cavity/base/text.h"
#include "cavity/io/models/cases_file.h"
#include "cavity/io/models/numbered_state.h"
#include "model.h"

namespace cavity::python {

namespace {

/// Converts an integer key. True and False do not count, so that a mask is never taken for indices.
std::optional<int64_t> as_integer(nb::handle key) {
    int64_t integer = 0;
    if (PyBool_Check(key.ptr()) || !PyIndex_Check(key.ptr()) || !nb::try_cast(key, integer))
        return std::nullopt;
    return integer;
}

bool has_numbered_state(const FactorGraph& model, VariableId variable) {
    for (State state = 0; state < model.cardinality(variable); ++state) {
        if (std::isfinite(io::spelled_number(model.state_name(variable, state)).value_or(HUGE_VAL)))
            return true;
    }
    return false;
}

/// A number is an index unless a state is named by a number: then it can only be a name, as it is in a file.
/// True and False find the states named so.
State to_state(const FactorGraph& model, VariableId variable, nb::handle key) {
    const State states = model.cardinality(variable);
    const std::string text = to_text(key);
    if (!model.names().has_state_names(variable)) {
        if (states == 2 && (text == "True" || text == "False")) return text == "True" ? 1 : 0;
    } else if (!nb::isinstance<nb::str>(key) && !has_numbered_state(model, variable)) {
        const double index = io::spelled_number(text).value_or(-1);
        if (index >= 0 && index < states && index == std::floor(index)) return static_cast<State>(index);
    }
    return io::state_spelled_by(model, variable, text);
}

bool is_sequence(nb::handle value) {
    if (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value)) return true;
    if (nb::isinstance<nb::int_>(value) || nb::isinstance<nb::str>(value) || nb::isinstance<nb::bytes>(value))
        return false;
    return nb::hasattr(value, "__len__") && nb::cast<int>(nb::getattr(value, "ndim", nb::int_(1))) > 0;
}

/// A tuple is a state where the states are tuples, as pgmpy's may be, and otherwise a likelihood.
bool is_likelihood(const FactorGraph& model, VariableId variable, nb::handle value) {
    if (!nb::isinstance<nb::tuple>(value)) return is_sequence(value);
    for (State state = 0; model.names().has_state_names(variable) && state < model.cardinality(variable);
         ++state) {
        const std::string name = model.state_name(variable, state);
        if (name.starts_with('(') && name.ends_with(')')) return false;
    }
    return true;
}

/// True for a mapping, and for a pandas Series whose labels are states rather than the places 0, 1, ...
bool is_by_state(const FactorGraph& model, VariableId variable, nb::handle weights) {
    if (!nb::hasattr(weights, "keys")) return false;
    if (!nb::hasattr(weights, "__array__")) return true;
    bool are_places = true, any_is_a_name = false, all_are_states = true;
    for (int64_t place = 0; const nb::handle label : weights.attr("keys")()) {
        are_places &= as_integer(label) == place++;
        try {
            to_state(model, variable, label);
            any_is_a_name |= nb::isinstance<nb::str>(label);
        } catch (const InputError&) {
            all_are_states = false;
        }
    }
    return !are_places && (all_are_states || any_is_a_name);  // So a misspelt label is refused.
}

std::vector<double> to_likelihood(const FactorGraph& model, VariableId variable, nb::handle given) {
    std::vector<double> weights;
    if (PyList_CheckExact(given.ptr()) && nb::try_cast(given, weights, /*convert=*/false)) return weights;
    const std::string name = model.variable_name(variable);
    if (is_by_state(model, variable, given)) {
        weights.assign(model.cardinality(variable), 0);
        for (const nb::handle item : given.attr("items")()) {
            const nb::object state = item[0], weight = item[1];
            if (!nb::try_cast(weight, weights[to_state(model, variable, state)]))
                fail("a likelihood of '{}' must be a number, but got {}", name, to_text(nb::repr(weight)));
        }
        return weights;
    }
    const auto array = nb::cast<ArrayIn<double>>(
        nb::module_::import_("cavity._arrays").attr("as_reals")(given, "the evidence on '" + name + "'"));
    if (array.ndim() == 1) return {array.data(), array.data() + array.size()};
    fail("the evidence on '{}' must be a state or a likelihood for each state, but got {}", name,
         to_text(nb::repr(given)));
}

}  // namespace

int32_t to_case_state(const FactorGraph& model, VariableId variable, nb::handle cell) {
    try {
        return static_cast<int32_t>(to_state(model, variable, cell));
    } catch (const InputError&) {
        const std::string whole = to_text(cell);
        const std::string_view text = trim(whole);
        if (text.size() < whole.size()) return to_case_state(model, variable, nb::cast(text));
        if (text.empty() || io::is_word_for_unknown(text) || io::spelled_number(text) == -1)
            return kUnobserved;
        throw;
    }
}

VariableId known_variable(const FactorGraph& model, nb::handle key) {
    // `from_networkx` names a node such as (0, 1) by its text.
    if (nb::isinstance<nb::str>(key) || nb::isinstance<nb::tuple>(key)) return model.variable(to_text(key));
    const auto index = as_integer(key);
    if (!index || *index < 0)
        fail("a variable is a name or an index from 0, but got {}", to_text(nb::repr(key)));
    model.check_variable(*index);
    return *index;
}

VariableId to_variable(const KeyedGraph& model, nb::handle key) {
    if (const auto number = model.refuses_numbers ? as_integer(key) : std::nullopt) {
        fail(
            "{0} could be a name or an index, since the variables were not numbered from 0 without gaps; "
            "write '{0}' for the variable of that name, or model.variables[{0}] for the one at that index",
            *number);
    }
    return known_variable(model, key);
}

std::vector<VariableId> to_scope(const KeyedGraph& model, nb::handle keys) {
    if (!is_sequence(keys) && !PyIter_Check(keys.ptr())) return {to_variable(model, keys)};
    std::vector<VariableId> variables;
    variables.reserve(nb::len_hint(keys));
    for (const nb::handle key : keys) variables.push_back(to_variable(model, key));
    return variables;
}

std::vector<VariableId> to_variables(const KeyedGraph& model, nb::handle keys) {
    if (nb::isinstance<nb::tuple>(keys) && model.names().is_declared(to_text(keys)))
        return {to_variable(model, keys)};
    return to_scope(model, keys);
}

Evidence to_evidence(const KeyedGraph& model, nb::handle evidence) {
    Evidence result;
    if (evidence.is_none()) return result;
    if (!nb::hasattr(evidence, "items")) {
        fail("evidence is a mapping from variables to states, but got a {}", nb::inst_name(evidence).c_str());
    }
    for (const nb::handle item : evidence.attr("items")()) {
        const VariableId variable = to_variable(model, nb::object(item[0]));
        const nb::object value = item[1];
        if (value.is_none()) continue;
        if (is_likelihood(model, variable, value)) {
            result.likelihoods.push_back({variable, to_likelihood(model, variable, value)});
        } else {
            result.observations.push_back({variable, to_state(model, variable, value)});
        }
    }
    result.check(model);
    return result;
}

}  // namespace cavity::python

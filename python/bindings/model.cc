#include "model.h"

#include <fmt/format.h>
#include <nanobind/stl/tuple.h>

#include "cavity/graph/structure.h"
#include "cavity/graph/what_if.h"

namespace cavity::python {

namespace {

Scale scale_of(bool log) {
    return log ? Scale::log : Scale::linear;
}

template <typename T>
std::vector<T> to_vector(std::span<const T> items) {
    return {items.begin(), items.end()};
}

std::vector<State> shape_of(const ArrayIn<double>& table, size_t first_axis = 0) {
    return {table.shape_ptr() + first_axis, table.shape_ptr() + table.ndim()};
}

nb::tuple potential_parts(const PotentialView& potential) {
    return nb::make_tuple(name_of(potential.kind), potential.scale == Scale::log, to_vector(potential.shape),
                          copy_to_numpy(potential.values), copy_to_numpy(potential.states));
}

ArrayOut<double> full_table(const PotentialView& potential, const nb::object& log) {
    return to_numpy(potential.to_table(scale_of(static_cast<bool>(nb::bool_(log)))),
                    {potential.shape.begin(), potential.shape.end()});
}

void bind_potential(nb::module_& module) {
    nb::class_<Potential>(module, "Potential",
                          "A function of a few discrete variables; see `cavity.factors`.")
        .def_static("table",
                    [](const ArrayIn<double>& entries, bool log) {
                        return Potential::table(shape_of(entries), to_vector(as_span(entries)),
                                                scale_of(log));
                    })
        .def_static("sparse",
                    [](std::vector<State> shape, const ArrayIn<State>& states, const ArrayIn<double>& entries,
                       bool log) {
                        return Potential::sparse(std::move(shape), as_span(states), as_span(entries),
                                                 scale_of(log));
                    })
        .def_static("potts",
                    [](State states, double same, double different, bool log) {
                        return Potential::potts(states, same, different, scale_of(log));
                    })
        .def_static("truncated_linear", &Potential::truncated_linear)
        .def_static("truncated_quadratic", &Potential::truncated_quadratic)
        .def_static("parity", &Potential::parity)
        .def_static("logical_or", &Potential::logical_or)
        .def_static("logical_and", &Potential::logical_and)
        .def_static("noisy_or", &Potential::noisy_or)
        .def_static("exactly_one", &Potential::exactly_one)
        .def_prop_ro(
            "kind", [](const Potential& self) { return name_of(self.view().kind); },
            "Such as \"table\" or \"potts\".")
        .def_prop_ro(
            "shape", [](const Potential& self) { return nb::tuple(nb::cast(to_vector(self.view().shape))); },
            "The number of states of each variable.")
        .def(
            "to_table", [](const Potential& self, const nb::object& log) { return full_table(self, log); },
            "log"_a.none() = false, "The full table, with an axis for each variable.")
        .def("__repr__",
             [](const Potential& self) {
                 return fmt::format("<Potential: {} of {} variables>", name_of(self.view().kind),
                                    self.view().arity());
             })
        .def("__getstate__", [](const Potential& self) { return potential_parts(self); })
        .def("__setstate__", [](Potential* self, const std::tuple<std::string, bool, std::vector<State>,
                                                                  ArrayIn<double>, ArrayIn<State>>& parts) {
            const auto& [kind, log, shape, values, states] = parts;
            new (self) Potential(PotentialView{parse_enum<PotentialKind>("kind", kind), scale_of(log), shape,
                                               as_span(values), as_span(states)});
        });
}

/// An iterator is exhausted before the model is read, since it may add the variables that it gives.
std::vector<VariableId> scope_in(const Model& model, nb::handle keys) {
    const nb::object listed = PyIter_Check(keys.ptr()) ? nb::list(keys) : nb::borrow(keys);
    return to_scope(model.read(), listed);
}

/// `table` is a float64 array in C order. It is read as a buffer, since the conversion to `ArrayIn` would
/// take longer than all the rest of the call.
FactorId add_table(Model& model, nb::handle scope, nb::handle table, bool log) {
    const std::vector<VariableId> variables = scope_in(model, scope);
    Py_buffer view;
    if (PyObject_GetBuffer(table.ptr(), &view, PyBUF_C_CONTIGUOUS) != 0) throw nb::python_error();
    const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> held(&view, PyBuffer_Release);
    const std::vector<State> shape(view.shape, view.shape + view.ndim);
    const std::span entries(static_cast<const double*>(view.buf), view.len / sizeof(double));
    return model.edit().add_factor(variables,
                                   PotentialView{PotentialKind::table, scale_of(log), shape, entries});
}

void bind_building(nb::class_<Model>& model) {
    model.def(nb::init<>())
        .def("add_variable",
             [](Model& self, State states, std::string name) {
                 return self.edit().add_variable(states, std::move(name));
             })
        .def("add_named_states",
             [](Model& self, std::string name, std::vector<std::string> states) {
                 return self.edit().add_variable(std::move(name), std::move(states));
             })
        .def("add_variables",
             [](Model& self, size_t count, const ArrayIn<State>& states) {
                 return states.ndim() == 0 ? self.edit().add_variables(count, *states.data())
                                           : self.edit().add_variables(as_span(states));
             })
        .def("add_factor",
             [](Model& self, nb::handle scope, const Potential& potential) {
                 const std::vector<VariableId> variables = scope_in(self, scope);
                 return self.edit().add_factor(variables, potential);
             })
        .def("add_table", &add_table)
        .def("add_factors",
             [](Model& self, const ArrayIn<VariableId>& scopes, const Potential& shared) {
                 return self.edit().add_factors(as_span(scopes), shared);
             })
        .def("add_powers",
             [](Model& self, const ArrayIn<VariableId>& scopes, const Potential& potential,
                const ArrayIn<double>& strengths) {
                 return self.edit().add_factors(as_span(scopes), potential, as_span(strengths));
             })
        .def("add_tables",
             [](Model& self, const ArrayIn<VariableId>& scopes, const ArrayIn<double>& tables, bool log) {
                 return self.edit().add_tables(as_span(scopes), shape_of(tables, 1), as_span(tables),
                                               scale_of(log));
             })
        .def("add_conditional",
             [](Model& self, const std::vector<VariableId>& scope, const ArrayIn<double>& rows) {
                 return self.edit().add_conditional(scope.at(scope.size() - 1),
                                                    std::span(scope).first(scope.size() - 1), as_span(rows));
             })
        .def("refuse_numbers", [](Model& self) { self.edit().refuses_numbers = true; })
        .def("mark_conditional", [](Model& self, FactorId factor) { self.edit().mark_conditional(factor); });
}

Model changed(const Model& original, FactorGraph graph) {
    Model model(std::move(graph));
    model.edit().refuses_numbers = original.read().refuses_numbers;
    return model;
}

void bind_changes(nb::class_<Model>& model) {
    model
        .def("intervene",
             [](const Model& self, nb::handle settings) {
                 return changed(self, intervene(self.read(), to_evidence(self.read(), settings)));
             })
        .def("conditional_of",
             [](const Model& self, VariableId child) { return conditional_of(self.read(), child); })
        .def("with_potential",
             [](const Model& self, FactorId factor, const Potential& potential) {
                 return changed(self, with_potential(self.read(), factor, potential));
             })
        .def("with_conditional", [](const Model& self, VariableId child, const ArrayIn<double>& rows) {
            return changed(self, with_conditional(self.read(), child, as_span(rows)));
        });
}

FactorId checked_factor(const Model& model, int64_t factor) {
    const size_t count = model.read().factor_count();
    if (factor < 0 || static_cast<size_t>(factor) >= count)
        fail("there is no factor {}: the model has {}", factor, count);
    return factor;
}

/// The names of a variable's states, or their indices where they have none.
nb::typed<nb::list, nb::any> state_labels(const Model& self, nb::handle key) {
    const FactorGraph& model = self.read();
    const VariableId variable = known_variable(model, key);
    const bool has_names = model.names().has_state_names(variable);
    nb::list labels;
    for (State state = 0; state < model.cardinality(variable); ++state)
        has_names ? labels.append(model.state_name(variable, state)) : labels.append(state);
    return labels;
}

std::vector<std::string> variable_names(const Model& self) {
    std::vector<std::string> names(self.read().variable_count());
    for (VariableId variable = 0; variable < names.size(); ++variable)
        names[variable] = self.read().variable_name(variable);
    return names;
}

void bind_reading(nb::class_<Model>& model) {
    model.def("snapshot", [](const Model& self) { return self; })
        .def_prop_ro("variable_count", [](const Model& self) { return self.read().variable_count(); })
        .def_prop_ro("factor_count", [](const Model& self) { return self.read().factor_count(); })
        .def("cardinalities", [](const Model& self) { return copy_to_numpy(self.read().cardinalities()); })
        .def("cardinality",
             [](const Model& self, nb::handle key) {
                 return self.read().cardinality(known_variable(self.read(), key));
             })
        .def(
            "variable", [](const Model& self, nb::handle key) { return to_variable(self.read(), key); },
            "key"_a.none())
        .def(
            "variables", [](const Model& self, nb::handle keys) { return to_variables(self.read(), keys); },
            "keys"_a.none())
        .def("has_state_names",
             [](const Model& self, VariableId variable) {
                 return self.read().names().has_state_names(variable);
             })
        .def("variable_name",
             [](const Model& self, nb::handle key) {
                 return self.read().variable_name(known_variable(self.read(), key));
             })
        .def("variable_names", &variable_names)
        .def("state_labels", &state_labels, "key"_a.none())
        .def("state_name",
             [](const Model& self, nb::handle key, State state) {
                 const VariableId variable = known_variable(self.read(), key);
                 if (state >= self.read().cardinality(variable)) throw nb::index_error();
                 return self.read().state_name(variable, state);
             })
        .def("scope",
             [](const Model& self, int64_t factor) {
                 return to_vector(self.read().scope(checked_factor(self, factor)));
             })
        .def("potential",
             [](const Model& self, int64_t factor) {
                 return Potential(self.read().potential(checked_factor(self, factor)));
             })
        .def("is_bayesian_network", [](const Model& self) { return !why_not_bayesian(self.read()); })
        .def("observed_states",
             [](const Model& self, nb::handle evidence) {
                 std::vector<int32_t> row(self.read().variable_count(), kUnobserved);
                 for (const auto& [variable, state] : to_evidence(self.read(), evidence).observations)
                     row[variable] = static_cast<int32_t>(state);
                 return to_numpy(std::move(row));
             })
        .def("case_state",
             [](const Model& self, nb::handle key, nb::handle cell) {
                 return to_case_state(self.read(), known_variable(self.read(), key), cell);
             })
        .def("log_value", [](const Model& self, const ArrayIn<State>& assignment) {
            return self.read().log_value(as_span(assignment));
        });
}

}  // namespace

void bind_model_file(nb::module_& module, nb::class_<Model>& model);
void bind_model_pickle(nb::class_<Model>& model);

void bind_model(nb::module_& module) {
    bind_potential(module);
    nb::class_<Model> model(module, "Model");
    bind_building(model);
    bind_changes(model);
    bind_reading(model);
    bind_model_file(module, model);
    bind_model_pickle(model);
}

}  // namespace cavity::python

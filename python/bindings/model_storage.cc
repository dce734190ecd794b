// Models in files and in pickles.

#include "cavity/io/evidence_file.h"
#include "cavity/io/model_file.h"
#include "model.h"

namespace cavity::python {

namespace {

/// A pickle is this number, then the arrays of `FlatModel` by name.
constexpr int kModelPickleVersion = 1;

template <template <typename> typename Array>
struct FlatModel {
    Array<uint32_t> cardinalities, scopes, potential_of, is_conditional;
    /// Five numbers for each potential: its kind, its scale, its arity, and how many values and states it
    /// has.
    Array<uint32_t> potentials;
    Array<uint32_t> shapes, states;
    Array<double> values;

    template <typename Visit>
    void for_each_array(const Visit& visit) {
        visit("cardinalities", cardinalities);
        visit("scopes", scopes);
        visit("potential_of", potential_of);
        visit("is_conditional", is_conditional);
        visit("potentials", potentials);
        visit("shapes", shapes);
        visit("states", states);
        visit("values", values);
    }
};

template <typename T>
using ArrayView = std::span<const T>;

template <typename T>
void append(Buffer<T>& array, std::span<const T> items) {
    for (const T item : items) array.push_back(item);
}

template <typename T>
std::span<const T> take(std::span<const T>& rest, size_t count) {
    if (count > rest.size()) fail("the pickled model is damaged");
    return std::exchange(rest, rest.subspan(count)).first(count);
}

std::optional<ModelFormat> to_format(const std::optional<std::string>& name) {
    return name ? std::optional(parse_enum<ModelFormat>("format", *name)) : std::nullopt;
}

nb::dict pickle_model(const FactorGraph& model) {
    FlatModel<Buffer> flat;
    size_t value_count = 0;
    for (PotentialId id = 0; id < model.potentials().size(); ++id)
        value_count += model.potentials()[id].values.size();
    flat.values.reserve(value_count);
    flat.potentials.reserve(5 * model.potentials().size());
    flat.scopes.reserve(model.edge_count());
    append(flat.cardinalities, model.cardinalities());
    for (PotentialId id = 0; id < model.potentials().size(); ++id) {
        const auto [kind, scale, shape, values, states] = model.potentials()[id];
        for (const size_t number : {size_t(kind), size_t(scale), shape.size(), values.size(), states.size()})
            flat.potentials.push_back(number);
        append(flat.shapes, shape);
        append(flat.values, values);
        append(flat.states, states);
    }
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        append(flat.scopes, model.scope(factor));
        flat.potential_of.push_back(model.potential_id(factor));
        flat.is_conditional.push_back(model.is_conditional(factor) ? 1 : 0);
    }
    nb::dict names;
    nb::dict state_names;
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        if (model.names().has_name(variable)) names[nb::int_(variable)] = model.variable_name(variable);
        if (!model.names().has_state_names(variable)) continue;
        nb::list list;
        for (State state = 0; state < model.cardinality(variable); ++state)
            list.append(model.state_name(variable, state));
        state_names[nb::int_(variable)] = list;
    }
    nb::dict pickle;
    pickle["version"] = kModelPickleVersion;
    pickle["names"] = names;
    pickle["state_names"] = state_names;
    flat.for_each_array([&](const char* name, auto& array) { pickle[name] = to_numpy(std::move(array)); });
    return pickle;
}

FactorGraph unpickle_model(const nb::dict& pickle) {
    if (const int version = nb::cast<int>(pickle["version"]); version != kModelPickleVersion) {
        fail("the model was pickled in format {}, by a later cavity than this one", version);
    }
    FlatModel<ArrayView> flat;
    std::vector<nb::ndarray<nb::ro>> held;  // A cast may convert, and so own what it gives.
    flat.for_each_array([&]<typename T>(const char* name, std::span<const T>& view) {
        const auto array = nb::cast<ArrayIn<T>>(pickle[name]);
        view = as_span(array);
        held.emplace_back(array);
    });
    if (flat.is_conditional.size() != flat.potential_of.size()) fail("the pickled model is damaged");
    FactorGraph model;
    const nb::dict names = pickle["names"];
    const nb::dict state_names = pickle["state_names"];
    for (const State states : flat.cardinalities) {
        const nb::int_ key(model.variable_count());
        std::string name = names.contains(key) ? nb::cast<std::string>(names[key]) : "";
        if (state_names.contains(key)) {
            model.add_variable(std::move(name), nb::cast<std::vector<std::string>>(state_names[key]));
        } else {
            model.add_variable(states, std::move(name));
        }
    }
    std::span<const uint32_t> potentials = flat.potentials, shapes = flat.shapes, states = flat.states,
                              scopes = flat.scopes;
    std::span<const double> values = flat.values;
    model.reserve(flat.potential_of.size(), scopes.size(), values.size());
    while (!potentials.empty()) {
        const auto sizes = take(potentials, 5);
        model.add_potential({PotentialKind(sizes[0]), Scale(sizes[1]), take(shapes, sizes[2]),
                             take(values, sizes[3]), take(states, sizes[4])});
    }
    for (const PotentialId id : flat.potential_of) {
        if (id >= model.potentials().size()) fail("the pickled model is damaged");
        const FactorId factor = model.add_factor(take(scopes, model.potentials()[id].arity()), id);
        if (flat.is_conditional[factor] != 0) model.mark_conditional(factor);
    }
    return model;
}

}  // namespace

void bind_model_storage(nb::module_& module, nb::class_<Model>& model) {
    model.def("__getstate__", [](const Model& self) { return pickle_model(self.read()); })
        .def("__setstate__",
             [](Model* self, const nb::dict& pickle) { new (self) Model(unpickle_model(pickle)); });
    model.def(
        "save",
        [](const Model& self, const std::string& path, const std::optional<std::string>& format) {
            const auto graph = self.snapshot();
            without_gil([&] { save_model(*graph, path, to_format(format)); });
        },
        "path"_a, "format"_a.none());
    module.def(
        "load_model",
        [](const std::string& path, const std::optional<std::string>& format) {
            return without_gil([&] { return Model(load_model(path, to_format(format))); });
        },
        "path"_a, "format"_a.none());
    module.def("load_evidence", [](const std::string& path, const Model& model) {
        const Evidence evidence = load_evidence(path, model.read());
        nb::list items;
        for (const auto& [variable, state] : evidence.observations)
            items.append(nb::make_tuple(variable, state));
        for (const auto& [variable, weights] : evidence.likelihoods)
            items.append(nb::make_tuple(variable, weights));
        return items;
    });
}

}  // namespace cavity::python

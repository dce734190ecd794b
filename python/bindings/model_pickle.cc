#include <sys/mman.h>

#include <utility>

#include <algorithm>
#include "model.h"

namespace cavity::python {

namespace {

/// A pickle is this number, then the arrays of `FlatModel` by name.
constexpr int kModelPickleVersion = 2;

template <template <typename> typename Array>
struct FlatModel {
    Array<uint32_t> cardinalities, scopes, potential_of;
    /// This may be shorter than the list of factors; the rest are not conditionals.
    Array<uint32_t> is_conditional;
    /// Five numbers for each run of potentials that differ in their values alone: the kind, the scale, the
    /// arity, and how many values and states each has.
    Array<uint32_t> potentials;
    /// The length of each run. Version 1 lacks it, and has runs of one.
    Array<uint32_t> runs;
    Array<uint32_t> shapes, states;
    Array<double> values;

    template <typename Visit>
    void for_each_array(const Visit& visit) {
        visit("cardinalities", cardinalities);
        visit("scopes", scopes);
        visit("potential_of", potential_of);
        visit("is_conditional", is_conditional);
        visit("potentials", potentials);
        visit("runs", runs);
        visit("shapes", shapes);
        visit("states", states);
        visit("values", values);
    }
};

template <typename T>
using ArrayView = std::span<const T>;

template <typename T>
void append(Buffer<T>& array, std::span<const T> items) {
    const size_t end = array.size();
    array.resize(end + items.size());
    std::ranges::copy(items, array.begin() + end);
}

/// The values of all potentials, which are most of a pickle. As an array, `pickle` would first copy them into
/// fresh bytes, whose small pages cost more to touch than the copy itself.
nb::bytes value_bytes(const PotentialPool& pool) {
    size_t size = 0;
    for (PotentialId id = 0; id < pool.size(); ++id) size += pool[id].values.size_bytes();
    auto bytes = nb::steal<nb::bytes>(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
    if (!bytes.is_valid()) throw nb::python_error();
    char* next = PyBytes_AS_STRING(bytes.ptr());
#ifdef MADV_HUGEPAGE
    constexpr size_t kHugePage = size_t{2} << 20;
    if (const size_t skipped = -reinterpret_cast<uintptr_t>(next) % kHugePage; size >= skipped + kHugePage)
        madvise(next + skipped, (size - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
    for (PotentialId id = 0; id < pool.size(); ++id) {
        const std::span values = pool[id].values;
        next = std::copy_n(reinterpret_cast<const char*>(values.data()), values.size_bytes(), next);
    }
    return bytes;
}

/// Flattens everything but the potentials' values, which `value_bytes` gives.
FlatModel<Buffer> flatten(const FactorGraph& model) {
    const PotentialPool& pool = model.potentials();
    FlatModel<Buffer> flat;
    flat.scopes.reserve(model.edge_count());
    flat.potential_of.reserve(model.factor_count());
    append(flat.cardinalities, model.cardinalities());
    for (PotentialId id = 0; id < pool.size(); ++id) {
        const auto [kind, scale, shape, values, states] = pool[id];
        if (id > 0 && pool.form(id) == pool.form(id - 1)) {
            ++flat.runs.back();
            continue;
        }
        flat.runs.push_back(1);
        for (const size_t number : {size_t(kind), size_t(scale), shape.size(), values.size(), states.size()})
            flat.potentials.push_back(number);
        append(flat.shapes, shape);
        append(flat.states, states);
    }
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        append(flat.scopes, model.scope(factor));
        flat.potential_of.push_back(model.potential_id(factor));
        if (!model.is_conditional(factor)) continue;
        flat.is_conditional.resize(factor, 0);
        flat.is_conditional.push_back(1);
    }
    return flat;
}

void restore_factors(FlatModel<ArrayView> rest, FactorGraph& model) {
    model.reserve(rest.potential_of.size(), rest.scopes.size(), rest.values.size());
    while (!rest.potentials.empty()) {
        const auto sizes = take(rest.potentials, 5);
        PotentialView potential{PotentialKind(sizes[0]),
                                Scale(sizes[1]),
                                take(rest.shapes, sizes[2]),
                                {},
                                take(rest.states, sizes[4])};
        for (size_t left = rest.runs.empty() ? 1 : take(rest.runs, 1)[0]; left > 0; --left) {
            potential.values = take(rest.values, sizes[3]);
            model.add_potential(potential);
        }
    }
    for (const PotentialId id : rest.potential_of) {
        if (id >= model.potentials().size()) fail("the pickled model is damaged");
        const FactorId factor = model.add_factor(take(rest.scopes, model.potentials()[id].arity()), id);
        if (factor < rest.is_conditional.size() && rest.is_conditional[factor] != 0)
            model.mark_conditional(factor);
    }
}

nb::dict pickle_model(const KeyedGraph& model) {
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
    pickle["refuses_numbers"] = model.refuses_numbers;
    pickle["names"] = names;
    pickle["state_names"] = state_names;
    flatten(model).for_each_array(
        [&](const char* name, auto& array) { pickle[name] = to_numpy(std::move(array)); });
    pickle["values"] = value_bytes(model.potentials());
    return pickle;
}

Model unpickle_model(const nb::dict& pickle) {
    if (const int version = nb::cast<int>(pickle["version"]); version > kModelPickleVersion) {
        fail("the model was pickled in format {}, by a later cavity than this one", version);
    }
    FlatModel<ArrayView> flat;
    std::vector<nb::ndarray<nb::ro>> held;  // A cast may convert, and so own what it gives.
    flat.for_each_array([&]<typename T>(const char* name, std::span<const T>& view) {
        if (!pickle.contains(name)) return;
        nb::object stored = pickle[name];
        if (nb::isinstance<nb::bytes>(stored))
            stored = nb::module_::import_("numpy").attr("frombuffer")(stored);
        const auto array = nb::cast<ArrayIn<T>>(stored);
        view = as_span(array);
        held.emplace_back(array);
    });
    Model restored;
    KeyedGraph& model = restored.edit();
    model.refuses_numbers = pickle.contains("refuses_numbers") && nb::cast<bool>(pickle["refuses_numbers"]);
    const nb::dict names = pickle["names"];
    const nb::dict state_names = pickle["state_names"];
    if (names.empty() && state_names.empty()) model.add_variables(flat.cardinalities);
    for (const State states : flat.cardinalities.subspan(model.variable_count())) {
        const nb::int_ key(model.variable_count());
        std::string name = names.contains(key) ? nb::cast<std::string>(names[key]) : "";
        if (state_names.contains(key)) {
            model.add_variable(std::move(name), nb::cast<std::vector<std::string>>(state_names[key]));
        } else {
            model.add_variable(states, std::move(name));
        }
    }
    restore_factors(flat, model);
    return restored;
}

}  // namespace

void bind_model_pickle(nb::class_<Model>& model) {
    model.def("__getstate__", [](const Model& self) { return pickle_model(self.read()); })
        .def("__setstate__",
             [](Model* self, const nb::dict& pickle) { new (self) Model(unpickle_model(pickle)); });
}

}  // namespace cavity::python

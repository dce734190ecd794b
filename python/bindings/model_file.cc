#include "cavity/io/model_file.h"

#include "cavity/io/evidence_file.h"
#include "model.h"

namespace cavity::python {

namespace {

std::optional<ModelFormat> to_format(const std::optional<std::string>& name) {
    return name ? std::optional(parse_enum<ModelFormat>("format", *name)) : std::nullopt;
}

}  // namespace

void bind_model_file(nb::module_& module, nb::class_<Model>& model) {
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
        const auto graph = model.snapshot();
        const Evidence evidence = without_gil([&] { return load_evidence(path, *graph); });
        nb::list items;
        for (const auto& [variable, state] : evidence.observations)
            items.append(nb::make_tuple(variable, state));
        for (const auto& [variable, weights] : evidence.likelihoods)
            items.append(nb::make_tuple(variable, weights));
        return items;
    });
}

}  // namespace cavity::python

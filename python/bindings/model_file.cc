#include "cavity/io/model_file.h"

#include <utility>

#include "cavity/base/text.h"
#include "cavity/io/evidence_file.h"
#include "model.h"

namespace cavity::python {

namespace {

std::optional<ModelFormat> to_format(const std::optional<std::string>& name) {
    return name ? std::optional(parse_enum<ModelFormat>("format", *name)) : std::nullopt;
}

/// Whether a number could mean one variable as a name and another as an index, as .fg labels from 1 would.
bool has_misleading_numbers(const FactorGraph& model) {
    bool are_all_numbers = true, has_other_number = false;
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        if (!model.names().has_name(variable)) continue;
        const std::optional<int64_t> number = to_number<int64_t>(model.variable_name(variable));
        are_all_numbers &= number.has_value();
        if (!number || *number == variable) continue;
        if (*number >= 0 && std::cmp_less(*number, model.variable_count())) return true;
        has_other_number = true;
    }
    return are_all_numbers && has_other_number;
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
            Model loaded = without_gil([&] { return Model(load_model(path, to_format(format))); });
            loaded.edit().refuses_numbers = has_misleading_numbers(loaded.read());
            return loaded;
        },
        "path"_a, "format"_a.none());
    module.def("load_query", [](const std::string& path, const Model& model) {
        const auto graph = model.snapshot();
        return without_gil([&] { return load_query(path, *graph); });
    });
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

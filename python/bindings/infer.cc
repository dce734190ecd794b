#include "cavity/infer/infer.h"

#include "answer.h"
#include "cavity/infer/information.h"
#include "model.h"

namespace cavity::python {

void bind_infer(nb::module_& module) {
    module.def(
        "infer",
        [](const Model& model, nb::handle evidence, std::vector<VariableId> query,
           std::vector<VariableId> joint, const nb::iterable& regions, const nb::dict& keywords) {
            const auto graph = model.snapshot();
            auto options = parse_options<InferOptions>(keywords);
            options.progress = report_progress;
            options.query = std::move(query);
            options.joint = std::move(joint);
            for (const nb::handle region : regions) {
                if (nb::isinstance<nb::str>(region) || !nb::isinstance<nb::iterable>(region))
                    fail("each region is a list of variables, but got a {}", nb::inst_name(region).c_str());
                options.regions.push_back(to_scope(*graph, nb::iter(region)));
            }
            const Evidence given = to_evidence(*graph, evidence);
            return to_fields(*graph, without_gil([&] { return infer(*graph, given, options); }),
                             options.samples);
        },
        "model"_a, "evidence"_a.none(), "query"_a, "joint"_a, "regions"_a, "options"_a);
    module.def(
        "value_of_observing",
        [](const Model& model, VariableId target, nb::handle evidence, std::vector<VariableId> query,
           const nb::dict& keywords) {
            const auto graph = model.snapshot();
            auto options = parse_options<InferOptions>(keywords);
            options.progress = report_progress;
            options.query = std::move(query);
            const Evidence given = to_evidence(*graph, evidence);
            return without_gil([&] { return value_of_observing(*graph, target, given, options); });
        },
        "model"_a, "target"_a, "evidence"_a.none(), "query"_a, "options"_a);
}

}  // namespace cavity::python

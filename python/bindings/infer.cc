#include "cavity/infer/infer.h"

#include "answer.h"
#include "model.h"

namespace cavity::python {

nb::dict to_fields(Answer answer) {
    const auto ragged = [](RaggedArray& array) {
        return nb::make_tuple(to_numpy(std::move(array.starts)), to_numpy(std::move(array.values)));
    };
    nb::dict fields;
    fields["method"] = name_of(answer.method);
    fields["exact"] = answer.exact;
    fields["converged"] = answer.converged;
    fields["iterations"] = answer.iterations;
    fields["seconds"] = answer.seconds;
    fields["residuals"] = to_numpy(std::move(answer.residuals));
    fields["log_z"] = answer.log_z;
    fields["log_value"] = answer.log_value;
    fields["marginals"] = ragged(answer.marginals);
    fields["factor_beliefs"] = ragged(answer.factor_beliefs);
    fields["assignment"] = to_numpy(std::move(answer.assignment));
    fields["energy"] = answer.free_energy ? std::optional(answer.free_energy->energy) : std::nullopt;
    fields["entropy"] = answer.free_energy ? std::optional(answer.free_energy->entropy) : std::nullopt;
    return fields;
}

void bind_infer(nb::module_& module) {
    module.def(
        "infer",
        [](const Model& model, nb::handle evidence, nb::handle query, const nb::dict& keywords) {
            const auto graph = model.snapshot();
            auto options = parse_options<InferOptions>(keywords);
            options.progress = check_signals;
            if (!query.is_none()) options.query = to_variables(*graph, query);
            const Evidence given = to_evidence(*graph, evidence);
            return to_fields(without_gil([&] { return infer(*graph, given, options); }));
        },
        "model"_a, "evidence"_a.none(), "query"_a.none(), "options"_a);
}

}  // namespace cavity::python

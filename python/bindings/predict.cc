#include "cavity/codes/analysis/predict.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>

#include "common.h"

namespace cavity::python {

namespace {

/// `design` is a code, or the texts of lambda and rho.
CodeDesign design_from(nb::handle design) {
    if (!nb::isinstance<nb::tuple>(design)) return nb::cast<std::shared_ptr<const Code>>(design);
    return DegreeDistributions::parse(to_text(design[0]), to_text(design[1]));
}

nb::dict threshold_fields(nb::handle source, std::string_view channel) {
    const CodeDesign design = design_from(source);
    const auto kind = parse_enum<ChannelKind>("channel", channel);
    const Threshold found = without_gil([&] { return find_threshold(design, kind, report_progress); });
    nb::dict fields;
    const auto add_channel = [&](const char* key, const char* db_key,
                                 const std::optional<NoisyChannel>& noisy) {
        fields[key] = noisy ? nb::cast(noisy->noise) : nb::none();
        fields[db_key] = noisy && !is_binary(kind) ? nb::cast(level_of(*noisy, found.rate)) : nb::none();
    };
    fields["method"] = found.method;
    fields["structure"] = found.structure;
    fields["channel"] = name_of(kind);
    fields["rate"] = found.rate;
    fields["gap"] = found.gap();
    add_channel("threshold", "ebn0_db", found.channel);
    add_channel("shannon_limit", "shannon_ebn0_db", found.shannon_limit);
    add_channel("stability_bound", "stability_ebn0_db", found.stability_bound);
    return fields;
}

ArrayOut<double> exit_rows(std::span<const ExitPoint> points) {
    std::vector<double> values;
    for (const auto [a_priori, extrinsic] : points) values.insert(values.end(), {a_priori, extrinsic});
    return to_numpy(std::move(values), {points.size(), 2});
}

nb::dict exit_chart_fields(nb::handle source, const nb::dict& keywords) {
    const CodeDesign design = design_from(source);
    const auto options = parse_options<ExitOptions>(keywords, {.progress = report_progress});
    const ExitChart chart = without_gil([&] { return exit_chart(design, options); });
    nb::dict fields, curves;
    for (size_t half = 0; half < 2; ++half) curves[chart.names[half]] = exit_rows(chart.curves[half]);
    fields["channel"] = name_of(options.channel);
    fields["ebn0_db"] = options.ebn0;
    fields["p"] = options.p;
    fields["rate"] = chart.rate;
    fields["stall"] =
        chart.stall ? nb::cast(std::pair(chart.stall->a_priori, chart.stall->extrinsic)) : nb::none();
    fields["curves"] = curves;
    fields["trajectory"] = exit_rows(chart.trajectory.steps);
    return fields;
}

}  // namespace

void bind_predict(nb::module_& module) {
    module.def("threshold", &threshold_fields);
    module.def("exit_chart", &exit_chart_fields);
}

}  // namespace cavity::python

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>

#include "cavity/io/error_rates_file.h"
#include "cavity/io/plumbing/file_format.h"
#include "cavity/simulate/code_experiment.h"
#include "cavity/simulate/dem_experiment.h"
#include "cavity/simulate/simulation.h"
#include "common.h"

namespace cavity::python {

namespace {

constexpr size_t kCountsWidth = 5;

/// Returns a row of counts for each error, and a last row with the total.
ArrayOut<uint64_t> trace_to_rows(Trace trace) {
    trace.at_errors.push_back(trace.total);
    std::vector<uint64_t> rows;
    for (const Counts& c : trace.at_errors)
        rows.insert(rows.end(), {c.frames, c.frame_errors, c.bit_errors, c.invalid, c.iterations});
    return to_numpy(std::move(rows), {trace.at_errors.size(), kCountsWidth});
}

Trace trace_from_rows(std::span<const uint64_t> rows) {
    Trace trace;
    for (; rows.size() >= kCountsWidth; rows = rows.subspan(kCountsWidth)) {
        trace.total = {rows[0], rows[1], rows[2], rows[3], rows[4]};
        if (rows.size() > kCountsWidth) trace.at_errors.push_back(trace.total);
    }
    return trace;
}

std::string rates_as_text(const ErrorRates& rates, std::string_view format) {
    return written_by([&](Output& out) { write_error_rates(rates, format, out); });
}

void bind_experiments(nb::module_& module) {
    nb::class_<Experiment>(module, "Experiment")
        .def("run", [](const Experiment& experiment, double level, uint64_t first, uint64_t count) {
            return trace_to_rows(without_gil([&] { return experiment.run({level, first, count}, {}); }));
        });
    module.def("code_experiment",
               [](const std::string& name, const std::shared_ptr<const CodeDecoder>& decoder,
                  const nb::dict& link, uint64_t seed) -> std::shared_ptr<Experiment> {
                   return std::make_shared<CodeExperiment>(name, decoder, parse_options<LinkOptions>(link),
                                                           seed);
               });
    module.def(
        "former_code",
        [](const std::string& name,
           std::string_view earlier) -> std::optional<std::tuple<std::shared_ptr<const Code>, std::string>> {
            const Setting setting = parse_error_rates(earlier, "resume").setting;
            const auto former = without_gil([&] { return former_code(name, setting); });
            if (!former) return std::nullopt;
            return std::tuple(former->code, former->name);
        });
    module.def("dem_experiment",
               [](const std::string& name, const SyndromeDecoder& decoder,
                  uint64_t seed) -> std::shared_ptr<Experiment> {
                   return std::make_shared<DemExperiment>(name, decoder, seed);
               });
}

/// Python holds error rates as their JSON text.
void bind_error_rates(nb::module_& module) {
    module.def("read_error_rates",
               [](const std::string& path) { return rates_as_text(read_error_rates(path), "json"); });
    module.def("error_rate_table", [](std::string_view json) {
        return rates_as_text(parse_error_rates(json, "<result>"), "table");
    });
    module.def("save_error_rates", [](std::string_view json, const std::string& path) {
        Output out(path);
        write_error_rates(parse_error_rates(json, "<result>"), io::output_format(path, {"json", "csv"}), out);
        out.commit();
    });
}

}  // namespace

void bind_simulate(nb::module_& module) {
    bind_experiments(module);
    bind_error_rates(module);
    nb::class_<Simulation>(module, "Simulation")
        .def(
            "__init__",
            [](Simulation* self, const std::shared_ptr<const Experiment>& experiment,
               const ArrayIn<double>& levels, const nb::dict& rule,
               const std::optional<std::string>& earlier) {
                new (self)
                    Simulation(experiment, {levels.data(), levels.data() + levels.size()},
                               parse_options<StoppingRule>(rule),
                               earlier ? std::optional(parse_error_rates(*earlier, "resume")) : std::nullopt);
            },
            "experiment"_a, "levels"_a, "rule"_a, "earlier"_a.none())
        .def("run", [](Simulation& self,
                       size_t threads) { without_gil([&] { self.run(threads, report_progress); }); })
        .def("next_range",
             [](Simulation& self, double seconds, size_t workers) {
                 const FrameRange range = self.next_range(seconds, workers);
                 return std::tuple(range.level, range.first, range.count);
             })
        .def(
            "add",
            [](Simulation& self, double level, uint64_t first, uint64_t count, const ArrayIn<uint64_t>& trace,
               double seconds) { self.add({level, first, count}, trace_from_rows(as_span(trace)), seconds); })
        .def_prop_ro("is_finished", &Simulation::is_finished)
        .def("progress",
             [](Simulation& self) {
                 const Progress now = self.progress();
                 return std::tuple(now.unit, now.done, now.total, now.detail);
             })
        .def("rates", [](const Simulation& self) { return rates_as_text(self.rates(), "json"); });
}

}  // namespace cavity::python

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

void append_counts(const Counts& c, std::vector<uint64_t>& numbers) {
    numbers.insert(numbers.end(), {c.frames, c.frame_errors, c.bit_errors, c.invalid, c.iterations});
}

Counts take_counts(std::span<const uint64_t>& numbers) {
    const auto row = std::exchange(numbers, numbers.subspan(kCountsWidth));
    return {row[0], row[1], row[2], row[3], row[4]};
}

/// Lists the total, the counts at each of its errors, and then any frames with their gaps.
ArrayOut<uint64_t> trace_to_numbers(const Trace& trace) {
    std::vector<uint64_t> numbers;
    append_counts(trace.total, numbers);
    for (const Counts& counts : trace.at_errors) append_counts(counts, numbers);
    for (const auto& [frame, gap] : trace.by_gap) {
        append_counts(frame, numbers);
        numbers.push_back(gap);
    }
    return to_numpy(std::move(numbers));
}

Trace trace_from_numbers(std::span<const uint64_t> numbers) {
    Trace trace{.total = take_counts(numbers)};
    while (trace.at_errors.size() < trace.total.frame_errors) trace.at_errors.push_back(take_counts(numbers));
    for (; !numbers.empty(); numbers = numbers.subspan(1)) {
        const Counts frame = take_counts(numbers);
        trace.by_gap.emplace_back(frame, numbers[0]);
    }
    return trace;
}

std::string rates_as_text(const ErrorRates& rates, std::string_view format) {
    return written_by([&](Output& out) { write_error_rates(rates, format, out); });
}

void bind_experiments(nb::module_& module) {
    nb::class_<Experiment>(module, "Experiment")
        .def("run", [](const Experiment& experiment, double level, uint64_t first, uint64_t count) {
            return trace_to_numbers(without_gil([&] { return experiment.run({level, first, count}, {}); }));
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
               [](const std::string& name, const SyndromeDecoder& decoder, uint64_t seed,
                  bool confidence) -> std::shared_ptr<Experiment> {
                   return std::make_shared<DemExperiment>(name, decoder, seed, confidence);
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
        .def("add",
             [](Simulation& self, double level, uint64_t first, uint64_t count,
                const ArrayIn<uint64_t>& trace, double seconds) {
                 self.add({level, first, count}, trace_from_numbers(as_span(trace)), seconds);
             })
        .def_prop_ro("is_finished", &Simulation::is_finished)
        .def("progress",
             [](Simulation& self) {
                 const Progress now = self.progress();
                 return std::tuple(now.unit, now.done, now.total, now.detail);
             })
        .def("rates", [](const Simulation& self) { return rates_as_text(self.rates(), "json"); });
}

}  // namespace cavity::python

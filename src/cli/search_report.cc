#include "cli/search_report.h"

#include <fmt/format.h>

namespace cavity::cli {

void write_search_lines(const survey::Solution& solution, std::string_view prefix, Output& out) {
    for (const survey::Decimation& run : solution.decimations) {
        out << prefix << name_of(run.plan.engine()) << ": ";
        if (!run.history.empty()) {
            out << fmt::format("{} {:.3g} a variable, ",
                               run.plan.rule == survey::Rule::survey ? "complexity" : "entropy",
                               run.history.front().complexity / run.variable_count);
        }
        out << fmt::format("{} of {} fixed in {} sweeps, {}\n", run.fixed, run.variable_count, run.sweeps,
                           name_of(run.ending));
    }
    out << fmt::format("{}engine: {}, {:.3f} s\n", prefix, describe_engines(solution), solution.seconds);
}

void write_search_fields(const survey::Solution& solution, const survey::StatusNames& names,
                         io::JsonWriter& json) {
    json.field("solved", solution.status == survey::Status::solved);
    json.field("status", names[static_cast<size_t>(solution.status)]);
    json.field("engine", describe_engines(solution)).field("seconds", solution.seconds);
    json.key("decimations").begin_array();
    for (const survey::Decimation& run : solution.decimations) {
        json.begin_object().field("method", name_of(run.plan.engine())).field("ending", name_of(run.ending));
        json.field("fraction", run.plan.fraction).field("backtrack", run.plan.backtrack);
        json.field("variables", run.variable_count).field("fixed", run.fixed).field("released", run.released);
        json.field("steps", run.steps).field("sweeps", run.sweeps);
        json.field("complexity", run.history.empty() ? NAN : run.history.front().complexity).end_object();
    }
    json.end_array();
}

}  // namespace cavity::cli

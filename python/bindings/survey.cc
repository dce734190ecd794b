#include <nanobind/stl/tuple.h>

#include <algorithm>

#include "cavity/io/dimacs.h"
#include "cavity/survey/generalised/generalised_surveys.h"
#include "cavity/survey/generators.h"
#include "cavity/survey/solve.h"
#include "cavity/survey/surveys.h"
#include "common.h"

namespace cavity::python {

namespace {

void bind_formula(nb::module_& module) {
    using survey::Formula;
    nb::class_<Formula>(module, "Formula")
        .def("__init__",
             [](Formula* self, size_t variable_count, const ArrayIn<int32_t>& literals,
                const ArrayIn<uint32_t>& lengths) {
                 Formula formula{variable_count};
                 std::span<const int32_t> rest = as_span(literals);
                 formula.clauses.reserve(lengths.size(), rest.size());
                 for (const uint32_t length : as_span(lengths)) {
                     if (length > rest.size())
                         fail("the clauses' lengths add up to more than their literals");
                     formula.add_dimacs_clause(rest.first(length));
                     rest = rest.subspan(length);
                 }
                 formula.check();
                 new (self) Formula(std::move(formula));
             })
        .def_ro("variable_count", &Formula::variable_count)
        .def_prop_ro("clause_count", [](const Formula& formula) { return formula.clauses.size(); })
        .def("literals",
             [](const Formula& formula) {
                 std::vector<int32_t> numbers(formula.edge_count());
                 std::ranges::transform(formula.clauses.items, numbers.begin(), survey::to_dimacs);
                 return to_numpy(std::move(numbers));
             })
        .def("starts",
             [](const Formula& formula) {
                 return to_numpy(
                     std::vector<int64_t>(formula.clauses.starts.begin(), formula.clauses.starts.end()));
             })
        .def("is_satisfied_by",
             [](const Formula& formula, const ArrayIn<uint8_t>& values) {
                 return formula.is_satisfied_by(as_span(values));
             })
        .def(
            "save",
            [](const Formula& formula, const std::string& path) {
                Output out(path);
                write_cnf(formula, out);
                out.commit();
            },
            nb::call_guard<nb::gil_scoped_release>());
    module.def("read_cnf", &read_cnf, nb::call_guard<nb::gil_scoped_release>());
    module.def("random_formula", &survey::random_formula, nb::call_guard<nb::gil_scoped_release>());
}

void bind_survey_graph(nb::module_& module) {
    using survey::Graph;
    nb::class_<Graph>(module, "Graph")
        .def("__init__",
             [](Graph* self, size_t vertex_count, const ArrayIn<uint32_t>& ends) {
                 std::vector<survey::Edge> edges(ends.size() / 2);
                 for (size_t e = 0; e < edges.size(); ++e)
                     edges[e] = {ends.data()[2 * e], ends.data()[2 * e + 1]};
                 new (self) Graph(vertex_count, std::move(edges));
             })
        .def_prop_ro("vertex_count", &Graph::vertex_count)
        .def_prop_ro("edge_count", [](const Graph& graph) { return graph.edges().size(); })
        .def("edges",
             [](const Graph& graph) {
                 std::vector<int32_t> ends;
                 for (const survey::Edge edge : graph.edges())
                     ends.insert(ends.end(), edge.begin(), edge.end());
                 return to_numpy(std::move(ends), {graph.edges().size(), 2});
             })
        .def(
            "save",
            [](const Graph& graph, const std::string& path) {
                Output out(path);
                write_col(graph, out);
                out.commit();
            },
            nb::call_guard<nb::gil_scoped_release>());
    module.def("read_col", &read_col, nb::call_guard<nb::gil_scoped_release>());
    module.def("random_graph", &survey::random_graph, nb::call_guard<nb::gil_scoped_release>());
}

template <typename Options>
Options interruptible_options(const nb::dict& keywords) {
    auto options = parse_options<Options>(keywords);
    options.progress = report_progress;
    return options;
}

auto surveys_to_python(survey::Surveys found) {
    return std::tuple(to_numpy(std::move(found.surveys)), to_numpy(std::move(found.biases)), found.complexity,
                      found.frozen, found.converged, found.iterations);
}

nb::tuple decimation_to_python(const survey::Decimation& run) {
    std::vector<double> history;
    for (const auto [sweeps, fixed, complexity, frozen] : run.history)
        history.insert(history.end(),
                       {static_cast<double>(sweeps), static_cast<double>(fixed), complexity, frozen});
    return nb::make_tuple(to_numpy(std::move(history), {run.history.size(), 4}), name_of(run.plan.engine()),
                          run.plan.fraction, run.plan.backtrack, name_of(run.ending), run.variable_count,
                          run.fixed, run.released, run.steps, run.sweeps);
}

auto solution_to_python(survey::Solution found, const survey::StatusNames& names) {
    nb::list decimations;
    for (const survey::Decimation& run : found.decimations) decimations.append(decimation_to_python(run));
    return std::tuple(std::string(names[static_cast<size_t>(found.status)]), describe_engines(found),
                      found.seconds, decimations, to_numpy(std::move(found.values)), found.conflicts);
}

/// `Problem` is a formula, or a graph and its number of colours.
template <typename... Problem>
void bind_surveys_of(nb::module_& module) {
    module.def("surveys", [](const Problem&... problem, const nb::dict& keywords) {
        const auto options = interruptible_options<survey::SurveyOptions>(keywords);
        return surveys_to_python(without_gil([&] { return find_surveys(problem..., options); }));
    });
    module.def("generalised_surveys", [](const Problem&... problem, const nb::dict& keywords) {
        const auto options = interruptible_options<survey::GeneralisedOptions>(keywords);
        auto found = without_gil([&] { return find_generalised_surveys(problem..., options); });
        const auto regions = std::tuple(found.exact, found.loops, found.loops_left_out);
        return std::tuple(surveys_to_python(std::move(found)), regions);
    });
}

}  // namespace

void bind_survey(nb::module_& module) {
    bind_formula(module);
    bind_survey_graph(module);
    module.def("solve_sat", [](const survey::Formula& formula, const nb::dict& keywords) {
        const auto options = interruptible_options<survey::SolveOptions>(keywords);
        return solution_to_python(without_gil([&] { return solve_sat(formula, options); }),
                                  survey::kFormulaStatusNames);
    });
    module.def("color", [](const survey::Graph& graph, size_t colours, const nb::dict& keywords) {
        const auto options = interruptible_options<survey::SolveOptions>(keywords);
        return solution_to_python(without_gil([&] { return color(graph, colours, options); }),
                                  survey::kGraphStatusNames);
    });
    bind_surveys_of<survey::Formula>(module);
    bind_surveys_of<survey::Graph, size_t>(module);
}

}  // namespace cavity::python

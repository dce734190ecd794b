#include <nanobind/stl/pair.h>

#include "cavity/gaussian/certificate.h"
#include "cavity/gaussian/graph.h"
#include "cavity/gaussian/solver.h"
#include "cavity/io/linear_system_file.h"
#include "common.h"

namespace cavity::python {

namespace {

using gaussian::SymmetricMatrix;

template <typename Index>
SymmetricMatrix from_compressed_parts(const nb::tuple& parts) {
    const auto starts = nb::cast<ArrayIn<Index>>(parts[2]), columns = nb::cast<ArrayIn<Index>>(parts[3]);
    const auto values = nb::cast<ArrayIn<double>>(parts[1]);
    return without_gil(
        [&] { return SymmetricMatrix::from_compressed(as_span(starts), as_span(columns), as_span(values)); });
}

template <typename T>
Buffer<T> copy_part(nb::handle part) {
    const auto array = nb::cast<ArrayIn<T>>(part);
    return {array.data(), array.data() + array.size()};
}

/// `parts` is (path,), (shape, entries), (shape, values, starts, columns), or what `matrix_parts` gives.
SymmetricMatrix as_symmetric_matrix(const nb::tuple& parts) {
    if (parts.size() == 1) {
        const auto path = nb::cast<std::string>(parts[0]);
        return without_gil([&] { return read_symmetric_matrix(path); });
    }
    if (parts[0].is_none()) {
        gaussian::LowerTriangle lower{copy_part<uint32_t>(parts[2]), copy_part<uint32_t>(parts[3]),
                                      copy_part<double>(parts[4])};
        lower.check();
        return {copy_part<double>(parts[1]), std::move(lower)};
    }
    const auto shape = nb::cast<std::pair<size_t, size_t>>(parts[0]);
    gaussian::require_square(shape.first, shape.second);
    if (parts.size() == 2) {
        const auto entries = nb::cast<ArrayIn<double>>(parts[1]);
        return without_gil([&] { return SymmetricMatrix::from_dense(shape.first, as_span(entries)); });
    }
    const bool is_narrow = nb::cast<nb::ndarray<nb::ro>>(parts[2]).itemsize() == 4;
    return is_narrow ? from_compressed_parts<int32_t>(parts) : from_compressed_parts<int64_t>(parts);
}

gaussian::SolveOptions as_solve_options(const nb::dict& keywords) {
    return parse_options<gaussian::SolveOptions>(keywords, {.progress = report_progress});
}

template <typename Vector>
nb::object array_or_none(Vector values) {
    return values.empty() ? nb::none() : nb::cast(to_numpy(std::move(values)));
}

nb::dict solution_fields(gaussian::Solution solution) {
    nb::dict fields;
    fields["method"] = name_of(solution.method);
    fields["status"] = name_of(solution.status);
    fields["reason"] = solution.reason;
    fields["residual"] = solution.residual;
    fields["backward_error"] = solution.backward_error;
    fields["x"] = to_numpy(std::move(solution.x));
    fields["variances"] = array_or_none(std::move(solution.variances));
    fields["variances_exact"] = solution.variances_exact;
    fields["history"] = to_numpy(std::move(solution.history));
    return fields;
}

template <typename T>
nb::object finding_to_python(const T& value) {
    if constexpr (NamedEnum<T>) {
        return nb::cast(name_of(value));
    } else if constexpr (std::is_same_v<T, SpectralBounds>) {
        return nb::make_tuple(value.lower, value.upper);
    } else if constexpr (requires { value.has_value(); }) {
        return value ? finding_to_python(*value) : nb::none();
    } else {
        return nb::cast(value);
    }
}

void bind_gaussian_posterior(nb::module_& module) {
    using gaussian::Posterior;
    nb::class_<Posterior>(module, "GaussianPosterior")
        .def("log_determinant", &Posterior::log_determinant)
        .def("log_z", &Posterior::log_z)
        .def("sample",
             [](const Posterior& posterior, size_t count, uint64_t seed) {
                 return to_numpy(without_gil([&] { return posterior.sample(count, seed); }),
                                 {count, posterior.size()});
             })
        .def("covariance",
             [](const Posterior& posterior, const ArrayIn<uint32_t>& rows, const ArrayIn<uint32_t>& columns) {
                 return to_numpy(
                     without_gil([&] { return posterior.covariance(as_span(rows), as_span(columns)); }));
             });
}

void bind_gaussian_solver(nb::module_& module) {
    using gaussian::Solver;
    nb::class_<Solver>(module, "GaussianSolver")
        .def("__init__",
             [](Solver* self, const nb::tuple& parts, size_t expected_solves, const nb::dict& keywords) {
                 const auto options = as_solve_options(keywords);
                 SymmetricMatrix a = as_symmetric_matrix(parts);
                 without_gil([&] { new (self) Solver(std::move(a), options, expected_solves); });
             })
        .def_prop_ro("size", [](const Solver& solver) { return solver.matrix().size(); })
        .def_prop_ro("method", [](const Solver& solver) { return name_of(solver.method()); })
        .def("solve",
             [](const Solver& solver, const ArrayIn<double>& b, const ArrayIn<double>& start, size_t count) {
                 return solution_fields(
                     without_gil([&] { return solver.solve(as_span(b), as_span(start), count); }));
             })
        .def("posterior",
             [](const Solver& solver, const ArrayIn<double>& b) {
                 return without_gil([&] { return solver.posterior(as_span(b)); });
             })
        .def("with_values",
             [](const Solver& solver, const nb::tuple& parts) {
                 SymmetricMatrix a = as_symmetric_matrix(parts);
                 return without_gil([&] { return solver.with_values(std::move(a)); });
             })
        .def("matrix_parts", [](const Solver& solver) {
            const SymmetricMatrix& a = solver.matrix();
            return nb::make_tuple(nb::none(), to_numpy(a.diagonal()), to_numpy(a.lower().starts),
                                  to_numpy(a.lower().columns), to_numpy(a.lower().values));
        });
}

/// Returns what a pickle stores: each batch's six sizes and log-volume, then all the scopes, and all the
/// whitened numbers.
nb::tuple stored_batches(const gaussian::Graph& graph) {
    std::vector<uint64_t> sizes;
    std::vector<double> log_volumes, numbers;
    std::vector<uint32_t> scopes;
    for (size_t b = 0; const gaussian::WhitenedBatch& batch : graph.batches()) {
        const std::span<const uint32_t> variables = graph.variables_of(b++);
        sizes.insert(sizes.end(), {batch.count, batch.rows, batch.columns, batch.jacobians.size(),
                                   batch.values.size(), variables.size()});
        log_volumes.push_back(batch.log_volume);
        scopes.insert(scopes.end(), variables.begin(), variables.end());
        numbers.insert(numbers.end(), batch.jacobians.begin(), batch.jacobians.end());
        numbers.insert(numbers.end(), batch.values.begin(), batch.values.end());
    }
    return nb::make_tuple(to_numpy(std::move(sizes)), to_numpy(std::move(log_volumes)),
                          to_numpy(std::move(scopes)), to_numpy(std::move(numbers)));
}

void restore_batches(gaussian::Graph& graph, const ArrayIn<uint64_t>& all_sizes,
                     const ArrayIn<double>& log_volumes, const ArrayIn<uint32_t>& all_scopes,
                     const ArrayIn<double>& all_numbers) {
    auto sizes = as_span(all_sizes);
    auto scopes = as_span(all_scopes);
    auto numbers = as_span(all_numbers);
    for (const double log_volume : as_span(log_volumes)) {
        const auto own = take(sizes, 6);
        const auto jacobians = take(numbers, own[3]), values = take(numbers, own[4]);
        graph.add_whitened(take(scopes, own[5]), {own[0],
                                                  own[1],
                                                  own[2],
                                                  {jacobians.begin(), jacobians.end()},
                                                  {values.begin(), values.end()},
                                                  log_volume});
    }
}

/// Reads what cavity 0.2.0 and 0.3.0 stored.
void restore_information(gaussian::Graph& graph, const ArrayIn<uint32_t>& arities,
                         const ArrayIn<uint32_t>& all_scopes, const ArrayIn<double>& all_information) {
    auto scopes = as_span(all_scopes);
    auto information = as_span(all_information);
    for (const uint32_t arity : as_span(arities)) {
        const auto scope = take(scopes, arity);
        const size_t size = graph.dimension(scope);
        graph.add_information(scope, take(information, size * (size + 1)));
    }
}

void bind_gaussian_graph(nb::module_& module) {
    using gaussian::Graph;
    nb::class_<Graph>(module, "GaussianGraph")
        .def(nb::init<>())
        .def_prop_ro("variable_count", [](const Graph& graph) { return graph.variable_count(); })
        .def_prop_ro("factor_count", [](const Graph& graph) { return graph.factor_count(); })
        .def("dimension",
             [](const Graph& graph, uint32_t variable) { return graph.dimension({&variable, 1}); })
        .def("offsets",
             [](const Graph& graph) {
                 return to_numpy(std::vector<int64_t>(graph.offsets().begin(), graph.offsets().end()));
             })
        .def("rows_of",
             [](const Graph& graph, const ArrayIn<uint32_t>& variables) {
                 std::vector<uint32_t> rows;
                 for (const uint32_t& variable : as_span(variables)) {
                     const size_t dimension = graph.dimension({&variable, 1});
                     for (size_t i = 0; i < dimension; ++i) rows.push_back(graph.offsets()[variable] + i);
                 }
                 return to_numpy(std::move(rows));
             })
        .def("add_variables", [](Graph& graph, size_t count,
                                 size_t dimension) { return graph.add_variables(count, dimension); })
        .def("add_measurements",
             [](Graph& graph, const ArrayIn<uint32_t>& variables, const ArrayIn<double>& jacobians,
                const ArrayIn<double>& values, const ArrayIn<double>& covariances) {
                 return graph.add_measurements({variables.shape(1), jacobians.shape(1), as_span(variables),
                                                as_span(jacobians), as_span(values), as_span(covariances)});
             })
        .def("batch_shape",
             [](const Graph& graph, size_t batch) {
                 const std::span<const uint32_t> variables = graph.variables_of(batch);
                 const size_t count = graph.batches()[batch].count;
                 return std::pair(
                     count, std::vector(variables.begin(),
                                        variables.begin() + variables.size() / std::max<size_t>(count, 1)));
             })
        .def("replace_measurements",
             [](Graph& graph, size_t batch, const ArrayIn<double>& jacobians, const ArrayIn<double>& values,
                const ArrayIn<double>& covariances) {
                 graph.replace_measurements(batch, {.rows = jacobians.shape(1),
                                                    .jacobians = as_span(jacobians),
                                                    .values = as_span(values),
                                                    .covariances = as_span(covariances)});
             })
        .def("stored_batches", &stored_batches)
        .def("restore_batches", &restore_batches)
        .def("restore_information", &restore_information)
        .def("posterior",
             [](Graph& graph, const nb::dict& keywords) {
                 const auto options = as_solve_options(keywords);
                 return without_gil([&] { return graph.posterior(options); });
             })
        .def("solve", [](Graph& graph, const nb::dict& keywords) {
            const auto options = as_solve_options(keywords);
            gaussian::GraphSolution solution = without_gil([&] { return graph.solve(options); });
            const nb::object covariances = array_or_none(std::move(solution.covariances));
            nb::dict fields = solution_fields(std::move(solution));
            fields["_covariances"] = covariances;
            return fields;
        });
}

}  // namespace

void bind_gaussian(nb::module_& module) {
    bind_gaussian_posterior(module);
    bind_gaussian_solver(module);
    bind_gaussian_graph(module);
    module.def("gaussian_certify", [](const nb::tuple& parts, const nb::dict& keywords) {
        const auto options =
            parse_options<gaussian::CertificateOptions>(keywords, {.progress = report_progress});
        const SymmetricMatrix a = as_symmetric_matrix(parts);
        nb::dict fields;
        without_gil([&] {
            return gaussian::certify(a, options);
        }).describe([&](const char* name, const auto& value) { fields[name] = finding_to_python(value); });
        return fields;
    });
}

}  // namespace cavity::python

#include "answer.h"

#include <algorithm>
#include <numeric>

namespace cavity::python {

nb::dict to_fields(const FactorGraph& model, Answer answer, size_t samples) {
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
    fields["log_value_is_estimate"] = answer.log_value_is_estimate;
    fields["marginals"] = ragged(answer.marginals);
    fields["factor_beliefs"] = ragged(answer.factor_beliefs);
    fields["assignment"] = to_numpy(std::move(answer.assignment));
    fields["energy"] = answer.free_energy ? std::optional(answer.free_energy->energy) : std::nullopt;
    fields["entropy"] = answer.free_energy ? std::optional(answer.free_energy->entropy) : std::nullopt;
    fields["why_not_exact"] = answer.why_not_exact.empty() ? nb::none() : nb::cast(answer.why_not_exact);
    fields["joint"] = to_numpy(std::move(answer.joint));
    fields["best_assignments"] =
        to_numpy(std::move(answer.best_assignments), {answer.best_log_values.size(), model.variable_count()});
    fields["best_log_values"] = to_numpy(std::move(answer.best_log_values));
    fields["samples"] = to_numpy(std::move(answer.samples), {samples, model.variable_count()});
    fields["details"] = answer.details.empty() ? nb::none() : nb::cast(answer.details);
    fields["log_z_lower"] = answer.log_z_lower;
    fields["log_z_upper"] = answer.log_z_upper;
    fields["log_z_standard_error"] = answer.log_z_standard_error;
    fields["standard_errors"] = ragged(answer.standard_errors);
    fields["effective_samples"] = answer.effective_samples;
    fields["r_hat"] = answer.r_hat;
    fields["log_value_upper"] = answer.log_value_upper;
    fields["gap"] = answer.gap();
    fields["proved_optimal"] = answer.log_value && (answer.proved_optimal || answer.exact);
    nb::list regions;
    for (RegionBelief& region : answer.regions)
        regions.append(
            nb::make_tuple(region.variables, region.counting_number, to_numpy(std::move(region.belief))));
    fields["regions"] = regions;
    return fields;
}

nb::dict to_fields(const FactorGraph& model, CaseAnswers answers) {
    const size_t rows = answers.rows();
    const auto column_of = [&](auto field) {
        std::vector<std::conditional_t<sizeof(answers.statuses[0].*field) == 1, uint8_t, int64_t>> column(
            rows);
        std::ranges::transform(answers.statuses, column.begin(), field);
        return to_numpy(std::move(column));
    };
    std::vector<size_t> starts(answers.task == Task::marginals ? model.variable_count() + 1 : 1);
    if (answers.task == Task::marginals) {
        for (const VariableId variable : answers.variables)
            starts[variable + 1] = model.cardinality(variable);
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
    }
    const bool is_map = finds_assignment(answers.task);
    nb::dict fields;
    fields["marginals"] =
        nb::make_tuple(to_numpy(std::move(starts)),
                       to_numpy(std::move(answers.marginals), {rows, answers.first_state.back()}));
    fields["assignment"] =
        to_numpy(std::move(answers.assignments), {rows, is_map ? answers.variables.size() : 0});
    fields[is_map ? "log_z" : "log_value"] = nb::none();
    fields[is_map ? "log_value" : "log_z"] = to_numpy(std::move(answers.log_values));
    fields["possible"] = column_of(&CaseAnswers::Status::possible);
    fields["exact"] = column_of(&CaseAnswers::Status::exact);
    fields["converged"] = column_of(&CaseAnswers::Status::converged);
    fields["iterations"] = column_of(&CaseAnswers::Status::iterations);
    return fields;
}

}  // namespace cavity::python

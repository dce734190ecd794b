#include "cavity/graph/case_answers.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity {

void Cases::check(const FactorGraph& model) const {
    if (states.size() != rows * columns.size()) {
        fail("{} cases of {} variables need {} states, but got {}", rows, columns.size(),
             rows * columns.size(), states.size());
    }
    for (size_t index = 0; index < rows; ++index) {
        const int32_t* state = row(index).data();
        for (const VariableId variable : columns) {
            if (static_cast<State>(*state++) + 1 <= model.cardinality(variable)) continue;
            fail("row {}: variable '{}' has no state {}: it has {}, counted from 0, and -1 means unobserved",
                 index, model.variable_name(variable), state[-1], model.cardinality(variable));
        }
    }
}

Evidence Cases::evidence(size_t index, const Evidence& shared) const {
    Evidence evidence = shared;
    for (size_t column = 0; column < columns.size(); ++column) {
        const int32_t state = row(index)[column];
        if (state != kUnobserved)
            evidence.observations.push_back({columns[column], static_cast<State>(state)});
    }
    return evidence;
}

CaseAnswers::CaseAnswers(const FactorGraph& model, Task task, std::vector<VariableId> variables, size_t rows)
    : task(task), variables(task == Task::log_z ? std::vector<VariableId>() : std::move(variables)) {
    for (const VariableId variable : this->variables) {
        first_state.push_back(first_state.back() +
                              (task == Task::marginals ? model.cardinality(variable) : 0));
    }
    const size_t states = finds_assignment(task) ? this->variables.size() : 0;
    require_memory(1.0 * rows * ((first_state.back() + 1) * sizeof(double) + states * sizeof(int32_t)),
                   "the answers to these cases");
    marginals.resize(rows * first_state.back());
    assignments.resize(rows * states);
    log_values.resize(rows);
    statuses.resize(rows);
}

Answer CaseAnswers::answer(const FactorGraph& model, size_t row) const {
    const Status& status = statuses[row];
    Answer answer{status.method, status.exact, status.converged, status.iterations};
    if (!std::isnan(log_values[row]))
        (finds_assignment(task) ? answer.log_value : answer.log_z) = log_values[row];
    if (task == Task::marginals) answer.marginals = RaggedArray(model.cardinalities(), 0);
    if (finds_assignment(task))
        answer.assignment.resize(model.variable_count(), task == Task::mmap ? kSummedOut : 0);
    answer.proved_optimal = status.proved_optimal;
    answer.log_value_is_estimate = status.log_value_is_estimate;
    if (!std::isnan(status.log_value_upper)) answer.log_value_upper = status.log_value_upper;
    for (size_t column = 0; column < variables.size(); ++column) {
        if (finds_assignment(task)) {
            answer.assignment[variables[column]] = assignment_of(row)[column];
        } else {
            std::ranges::copy(marginal(column, row), answer.marginals[variables[column]].begin());
        }
    }
    return answer;
}

void CaseAnswers::set(size_t row, const Answer& answer) {
    log_values[row] = (finds_assignment(task) ? answer.log_value : answer.log_z).value_or(NAN);
    statuses[row] = {true,
                     answer.exact,
                     answer.converged,
                     answer.method,
                     answer.iterations,
                     answer.proved_optimal,
                     answer.log_value_is_estimate,
                     answer.log_value_upper.value_or(NAN)};
    for (size_t column = 0; column < variables.size(); ++column) {
        if (finds_assignment(task)) {
            assignments[row * variables.size() + column] = answer.assignment[variables[column]];
        } else {
            std::ranges::copy(answer.marginals[variables[column]],
                              &marginals[row * first_state.back() + first_state[column]]);
        }
    }
}

void CaseAnswers::set_impossible(size_t row) {
    log_values[row] = kLogZero;
    statuses[row] = {.possible = false};
    std::fill_n(marginals.data() + row * first_state.back(), first_state.back(), NAN);
    if (finds_assignment(task))
        std::fill_n(assignments.data() + row * variables.size(), variables.size(), kUnobserved);
}

}  // namespace cavity

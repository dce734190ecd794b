#pragma once

#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"

namespace cavity {

/// A table of cases: a row holds a state, or `kUnobserved`, for each of some variables.
struct Cases {
    std::span<const VariableId> columns;
    std::span<const int32_t> states;
    size_t rows;

    std::span<const int32_t> row(size_t index) const {
        return states.subspan(index * columns.size(), columns.size());
    }
    /// Throws `InputError`, naming the row and the variable, unless every state is one of its variable's.
    void check(const FactorGraph& model) const;
    /// A row's observations on top of those that all rows share.
    Evidence evidence(size_t index, const Evidence& shared) const;
};

/// The answers to a table of cases, all by one method. An impossible row has NaN marginals and `kUnobserved`
/// states.
struct CaseAnswers {
    /// Room for the marginals or the states of `variables`, as the task needs. Each row must then be set.
    CaseAnswers(const FactorGraph& model, Task task, std::vector<VariableId> variables, size_t rows);

    size_t rows() const { return log_values.size(); }
    /// Of `variables[column]`. Those of one variable follow one another, row by row.
    std::span<double> marginal(size_t column, size_t row) {
        const size_t states = first_state[column + 1] - first_state[column];
        return {marginals.data() + first_state[column] * rows() + row * states, states};
    }
    std::span<const double> marginal(size_t column, size_t row) const {
        return const_cast<CaseAnswers*>(this)->marginal(column, row);
    }
    bool possible(size_t row) const { return log_values[row] != kLogZero; }

    void set(size_t row, const Answer& answer);
    void set_impossible(size_t row);

    Task task;
    Method method = Method::exact;
    bool exact = true;
    std::vector<VariableId> variables;
    std::vector<size_t> first_state{0};
    Buffer<double> marginals;
    Buffer<int32_t> assignments;  ///< A row of states of `variables` for each case.
    Buffer<double>
        log_values;  ///< log Z or, for `Task::map`, the assignment's; -infinity for an impossible row.
    Buffer<unsigned char> converged;
};

}  // namespace cavity

#pragma once

#include <cmath>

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

/// The answers to a table of cases. An impossible row has NaN for its marginals and `kUnobserved` for its
/// states.
struct CaseAnswers {
    struct Status {
        bool possible = true, exact = true, converged = true;
        Method method = Method::exact;
        size_t iterations = 0;
        /// These are as in `Answer`, for an assignment that is not exact. The bound is NaN where there is
        /// none.
        bool proved_optimal = false, log_value_is_estimate = false;
        double log_value_upper = NAN;
    };

    /// Room for the marginals or the states of `variables`, as the task needs. Each row must then be set.
    CaseAnswers(const FactorGraph& model, Task task, std::vector<VariableId> variables, size_t rows);

    size_t rows() const { return log_values.size(); }
    bool possible(size_t row) const { return statuses[row].possible; }
    /// A row's marginals of `variables`, one after another.
    std::span<const double> marginals_of(size_t row) const {
        return {marginals.data() + row * first_state.back(), first_state.back()};
    }
    /// The marginal of `variables[column]` in a row.
    std::span<const double> marginal(size_t column, size_t row) const {
        return marginals_of(row).subspan(first_state[column], first_state[column + 1] - first_state[column]);
    }
    std::span<const int32_t> assignment_of(size_t row) const {
        return std::span(assignments).subspan(row * variables.size(), variables.size());
    }
    /// A possible row as a single answer, of which only the parts about `variables` mean anything.
    Answer answer(const FactorGraph& model, size_t row) const;

    void set(size_t row, const Answer& answer);
    void set_impossible(size_t row);

    Task task;
    std::vector<VariableId> variables;
    std::vector<size_t> first_state{0};
    Buffer<double> marginals;
    Buffer<int32_t> assignments;
    /// Each row's log Z or, if the task finds an assignment, its log value. It is -infinity for an impossible
    /// row.
    Buffer<double> log_values;
    std::vector<Status> statuses;
};

/// The factor beliefs of a table of cases, summed over its rows: the statistics that learning needs.
struct ExpectedCounts {
    /// For each factor, Σ_rows weight × P(the states of its scope | row), in the order of its table. A factor
    /// that is no table, and would have more than 2^20 entries as one, has an empty row.
    RaggedArray counts;
    /// For each row, ln P(row | the shared evidence), whatever its weight. It is -infinity for an impossible
    /// row, which adds nothing to the counts.
    Buffer<double> log_likelihoods;
    /// The weight of the possible rows, which each factor's counts sum to.
    double total_weight = 0;
    /// ln Z with the shared evidence alone, by which the likelihoods were normalised.
    double log_z = 0;
};

}  // namespace cavity

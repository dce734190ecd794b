#pragma once

// Sweeps over the edges of a lower triangle. A node keeps the total of its source and its incoming messages,
// so what it knows without one neighbour, its cavity, is that total less the neighbour's message.
//
// `rule(coefficient, cavity, old)` gives a new message, and `source(i)` a node's own term.

#include <algorithm>

#include "cavity/gaussian/gabp.h"

namespace cavity::gaussian {

struct SweepState {
    /// Clears the messages. The caller sets the totals.
    void reset(const SymmetricMatrix& a) {
        messages.to_row.assign(a.edge_count(), 0.0);
        messages.to_column.assign(a.edge_count(), 0.0);
        spare.assign(a.size(), 0.0);
    }

    EdgePairs messages;
    Buffer<double> totals, spare;
};

/// Updates every message from the old ones. Returns the squared change of the totals in the previous sweep,
/// which saves a separate pass.
template <typename Rule, typename Source>
double flood(const SymmetricMatrix& a, const double* row_coefficients, const double* column_coefficients,
             Rule rule, Source source, SweepState& state) {
    double *to_row = state.messages.to_row.data(), *to_column = state.messages.to_column.data();
    const double* totals = state.totals.data();
    double* next = state.spare.data();
    double change = 0;
    const auto start = [&](size_t i) {
        change += (totals[i] - next[i]) * (totals[i] - next[i]);
        return source(i);
    };
    a.sum_over_edges(next, start, [&](size_t e, size_t i, size_t j, double& of_row, double& of_column) {
        const double old_in = to_row[e], old_out = to_column[e];
        const double in = rule(row_coefficients[e], totals[j] - old_out, old_in);
        const double out = rule(column_coefficients[e], totals[i] - old_in, old_out);
        to_row[e] = in;
        to_column[e] = out;
        of_row += in;
        of_column += out;
    });
    state.totals.swap(state.spare);
    return change;
}

/// `sweep_there_and_back` for a ragged matrix.
template <typename Rule, typename Source>
double sweep_entries_there_and_back(const SymmetricMatrix& a, const double* row_coefficients,
                                    const double* column_coefficients, Rule rule, Source source,
                                    SweepState& state) {
    const uint32_t *rows = a.ragged_rows().data(), *columns = a.lower().columns.data();
    double *to_row = state.messages.to_row.data(), *to_column = state.messages.to_column.data();
    double *totals = state.totals.data(), *next = state.spare.data();
    const size_t size = a.size(), edges = a.edge_count();
    double change = 0;
    // During the forward pass, `next` holds the old totals.
    std::copy_n(totals, size, next);
    for (size_t e = 0; e < edges; ++e) {
        const double old = to_row[e];
        const double in = to_row[e] = rule(row_coefficients[e], totals[columns[e]] - to_column[e], old);
        totals[rows[e]] += in - old;
    }
    for (size_t i = 0; i < size; ++i) {
        change += (totals[i] - next[i]) * (totals[i] - next[i]);
        next[i] = source(i);
    }
    for (size_t e = 0; e < edges; ++e) next[rows[e]] += to_row[e];
    for (size_t e = edges; e-- > 0;)
        next[columns[e]] += to_column[e] =
            rule(column_coefficients[e], next[rows[e]] - to_row[e], to_column[e]);
    for (size_t i = 0; i < size; ++i) change += (next[i] - totals[i]) * (next[i] - totals[i]);
    state.totals.swap(state.spare);
    return change;
}

/// Sends the messages to later nodes in ascending order, then those to earlier nodes in descending order,
/// which is exact on a chain. Returns the squared change of the totals.
template <typename Rule, typename Source>
double sweep_there_and_back(const SymmetricMatrix& a, const double* row_coefficients,
                            const double* column_coefficients, Rule rule, Source source, SweepState& state) {
    if (a.is_ragged())
        return sweep_entries_there_and_back(a, row_coefficients, column_coefficients, rule, source, state);
    const LowerTriangle& lower = a.lower();
    const uint32_t *starts = lower.starts.data(), *columns = lower.columns.data();
    double *to_row = state.messages.to_row.data(), *to_column = state.messages.to_column.data();
    double *totals = state.totals.data(), *next = state.spare.data();
    const size_t size = state.totals.size();
    // `carried` passes a value between adjacent rows in a register, not through memory.
    double change = 0, carried = 0;
    for (size_t i = 0; i < size; ++i) {
        const bool adjacent = lower.has_adjacent(i);
        const size_t last = starts[i + 1] - adjacent;
        const double old_total = totals[i];
        double sum = source(i), total = old_total;
        const auto pull = [&](size_t e, double theirs) {
            total -= to_row[e];
            const double in = to_row[e] = rule(row_coefficients[e], theirs - to_column[e], to_row[e]);
            total += in;
            sum += in;
        };
        for (size_t e = starts[i]; e < last; ++e) pull(e, totals[columns[e]]);
        if (adjacent) pull(last, carried);
        totals[i] = carried = total;
        next[i] = sum;
        change += (total - old_total) * (total - old_total);
    }
    carried = 0;
    for (size_t i = size; i-- > 0;) {
        const bool adjacent = lower.has_adjacent(i);
        const size_t last = starts[i + 1] - adjacent;
        const double total = next[i] += carried;
        const auto push = [&](size_t e) {
            return to_column[e] = rule(column_coefficients[e], total - to_row[e], to_column[e]);
        };
        carried = adjacent ? push(last) : 0;
        for (size_t e = starts[i]; e < last; ++e) next[columns[e]] += push(e);
        change += (total - totals[i]) * (total - totals[i]);
    }
    state.totals.swap(state.spare);
    return change;
}

}  // namespace cavity::gaussian

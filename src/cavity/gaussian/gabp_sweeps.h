#pragma once

// Sweeps over the edges of a lower triangle. A node keeps the total of its source and its incoming messages,
// so what it knows without one neighbour, its cavity, is that total less the neighbour's message.
//
// `rule(coefficient, cavity, old)` gives a new message, and `source(i)` a node's own term.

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

/// Updates every message from the old ones. Returns the squared change of the totals in the sweep before,
/// which costs no pass of its own.
template <typename Rule, typename Source>
double flood(const LowerTriangle& lower, const double* row_coefficients, const double* column_coefficients,
             Rule rule, Source source, SweepState& state) {
    const uint32_t *starts = lower.starts.data(), *columns = lower.columns.data();
    double *to_row = state.messages.to_row.data(), *to_column = state.messages.to_column.data();
    const double* totals = state.totals.data();
    double* next = state.spare.data();
    double change = 0;
    for (size_t i = 0, e = 0, size = state.totals.size(); i < size; ++i) {
        const double own = totals[i];
        double sum = source(i);
        for (const size_t end = starts[i + 1]; e < end; ++e) {
            const uint32_t j = columns[e];
            const double old_in = to_row[e], old_out = to_column[e];
            const double in = rule(row_coefficients[e], totals[j] - old_out, old_in);
            const double out = rule(column_coefficients[e], own - old_in, old_out);
            to_row[e] = in;
            to_column[e] = out;
            sum += in;
            next[j] += out;
        }
        change += (own - next[i]) * (own - next[i]);
        next[i] = sum;
    }
    state.totals.swap(state.spare);
    return change;
}

/// Sends the messages to later nodes in ascending order, then those to earlier nodes in descending order,
/// which is exact on a chain. Returns the squared change of the totals.
template <typename Rule, typename Source>
double sweep_there_and_back(const LowerTriangle& lower, const double* row_coefficients,
                            const double* column_coefficients, Rule rule, Source source, SweepState& state) {
    const uint32_t *starts = lower.starts.data(), *columns = lower.columns.data();
    double *to_row = state.messages.to_row.data(), *to_column = state.messages.to_column.data();
    double *totals = state.totals.data(), *next = state.spare.data();
    const size_t size = state.totals.size();
    // The neighbour next door is handed its number in a register, not through memory.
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
